"""Asks an attention decoder about swaps, by teacher forcing."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from earmark.search.swaps import Swap

# The log-probability of each `sequence[start:]`, given the tokens before it.
ScoreEndings = Callable[[Sequence[Sequence[int]], Sequence[int]], Sequence[float]]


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
    scores = np.array(score_endings(*zip(*numbers, strict=True)))[np.array(pairs)]
    return scores[:, 0] - scores[:, 1]


def in_one_batch(forward: Callable[[torch.Tensor, torch.Tensor], torch.Tensor], device: torch.device) -> ScoreEndings:
    """For a decoder's training pass, from (batch, tokens) and their lengths to (batch, tokens, vocab) logits."""

    def score_endings(sequences: Sequence[Sequence[int]], starts: Sequence[int]) -> list[float]:
        padded = pad_sequence([torch.tensor(sequence) for sequence in sequences], batch_first=True).to(device)
        lengths = torch.tensor([len(sequence) - 1 for sequence in sequences], device=device)
        positions = torch.arange(padded.shape[1] - 1, device=device)
        scored = (positions >= torch.tensor(starts, device=device)[:, None] - 1) & (positions < lengths[:, None])
        log_probs = forward(padded[:, :-1], lengths)[scored].float().log_softmax(-1)
        picked = log_probs.gather(1, padded[:, 1:][scored][:, None])[:, 0]
        return picked.new_zeros(len(padded)).index_add(0, scored.nonzero()[:, 0], picked).tolist()

    return score_endings
