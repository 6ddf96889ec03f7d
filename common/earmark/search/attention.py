"""Asks an attention decoder about swaps, by teacher forcing."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from earmark.search.swaps import Swap

# For each sequence, the log-probability of each token from its start on, given the tokens before.
ScoreEndings = Callable[[Sequence[Sequence[int]], Sequence[int]], Sequence[torch.Tensor]]
# The weight of the token after a swap, which is often only a choice of punctuation. Fitted on dev-other.
FOLLOWING = 0.5


def attention_losses(
    score_endings: ScoreEndings, prompt: list[int], tokens: list[int], eos: int, swaps: Sequence[Swap]
) -> np.ndarray:
    """What each swap loses over its own tokens and the next one, which shows whether it ends in the right place."""
    numbers: dict[tuple[tuple[int, ...], int], int] = {}
    pairs = []
    for start, stop, replacement in swaps:
        before, following = (*prompt, *tokens[:start]), tokens[stop] if stop < len(tokens) else eos
        asked = (((*before, *part, following), len(before)) for part in (tokens[start:stop], replacement))
        pairs.append([numbers.setdefault(question, len(numbers)) for question in asked])
    endings = (ending.tolist() for ending in score_endings(*zip(*numbers, strict=True)))
    scores = np.array([sum(ending[:-1]) + FOLLOWING * sum(ending[-1:]) for ending in endings])[np.array(pairs)]
    return scores[:, 0] - scores[:, 1]


def in_one_batch(forward: Callable[[torch.Tensor, torch.Tensor], torch.Tensor], device: torch.device) -> ScoreEndings:
    """For a decoder's training pass, from (batch, tokens) and their lengths to (batch, tokens, vocab) logits."""

    def score_endings(sequences: Sequence[Sequence[int]], starts: Sequence[int]) -> Sequence[torch.Tensor]:
        padded = pad_sequence([torch.tensor(sequence) for sequence in sequences], batch_first=True).to(device)
        lengths = torch.tensor([len(sequence) - 1 for sequence in sequences], device=device)
        positions = torch.arange(padded.shape[1] - 1, device=device)
        scored = (positions >= torch.tensor(starts, device=device)[:, None] - 1) & (positions < lengths[:, None])
        log_probs = forward(padded[:, :-1], lengths)[scored].float().log_softmax(-1)
        picked = log_probs.gather(1, padded[:, 1:][scored][:, None])[:, 0]
        return picked.cpu().split(scored.sum(1).tolist())

    return score_endings
