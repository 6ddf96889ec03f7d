"""Asks a transducer about swaps, summing over alignments in the few frames around each one. RNN-T and TDT."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from earmark.search.kernels import kernel
from earmark.search.swaps import Swap

CONTEXT = 4  # earlier tokens that the prediction network is given; it makes little use of more
SLACK = 3  # frames by which the token after a swap may come later than it did
MAX_WAIT = 50  # frames of a pause on either side of a swap that its tokens may use


class Transducer(NamedTuple):
    """A model's prediction network and joint."""

    predict: Callable[[torch.Tensor], torch.Tensor]  # (batch, tokens) -> (batch, tokens + 1, hidden), before each
    join: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]  # (frames, hidden), (states, hidden) -> (f, s, logits)
    blank: int
    durations: Sequence[int] = ()  # of a TDT model, whose last logits they are


class _Question(NamedTuple):
    """The probability of some tokens within `start:stop` frames."""

    context: tuple[int, ...]
    tokens: tuple[int, ...]
    start: int
    stop: int
    closed: bool  # whether nothing else may be written before `stop`


def transducer_losses(
    model: Transducer, encoded: torch.Tensor, tokens: list[int], frames: Sequence[int], swaps: Sequence[Swap]
) -> np.ndarray:
    """What each swap loses. `encoded` is (frames, hidden), ready for the joint, and `frames` has each token's."""
    numbers: dict[_Question, int] = {}
    pairs = []
    for first, stop, replacement in swaps:
        following, last = tokens[stop : stop + 1], frames[stop - 1]
        start = max(frames[first - 1] if first else 0, frames[first] - MAX_WAIT)
        if following and frames[stop] - last > MAX_WAIT:
            following = []
        end = min(frames[stop] + SLACK if following else last + MAX_WAIT, len(encoded) - 1) + 1
        context = tuple(tokens[max(first - CONTEXT, 0) : first])
        asked = (
            _Question(context, (*part, *following), start, end, not following)
            for part in (tokens[first:stop], replacement)
        )
        pairs.append([numbers.setdefault(question, len(numbers)) for question in asked])
    scores = _answer(model, encoded, list(numbers))[np.array(pairs)]
    return scores[:, 0] - scores[:, 1]


def _answer(model: Transducer, encoded: torch.Tensor, questions: list[_Question]) -> np.ndarray:
    labels = pad_sequence([torch.tensor(q.context + q.tokens) for q in questions], batch_first=True).to(encoded.device)
    predicted, cells = model.predict(labels), []
    for row, (context, tokens, start, stop, closed) in enumerate(questions):
        states = predicted[row, len(context) : len(context) + len(tokens) + closed]
        logits = model.join(encoded[start:stop], states).float()  # (frames, states, logits)
        vocab = logits.shape[-1] - len(model.durations)
        wanted = torch.tensor([[token, model.blank] for token in (*tokens, model.blank)][: len(states)])
        picked = logits.gather(2, wanted.to(logits.device).expand(len(logits), -1, -1))
        picked -= logits[..., :vocab].logsumexp(-1, keepdim=True)
        cells.append(torch.cat([picked, logits[..., vocab:].log_softmax(-1)], -1))
    durations = np.array(model.durations, np.int64)
    return np.array([sum_paths(c.cpu().numpy(), durations, q.closed) for c, q in zip(cells, questions, strict=True)])


@kernel
def sum_paths(cells: np.ndarray, durations: np.ndarray, closed: bool) -> float:
    """The forward algorithm. A cell of (frames, states) holds the next token's, the blank's and the durations' scores.

    A closed path ends past the last frame in the last state, and an open one as it leaves the last state.
    """
    frames, states, _ = cells.shape
    reached = np.full((frames + 1, states + 1), -1e9)
    reached[0, 0] = 0
    for t in range(frames):
        for u in range(states):
            token, blank = reached[t, u] + cells[t, u, 0], reached[t, u] + cells[t, u, 1]
            if not len(durations):
                reached[t, u + 1] = np.logaddexp(reached[t, u + 1], token)
                reached[t + 1, u] = np.logaddexp(reached[t + 1, u], blank)
            for i in range(len(durations)):
                later, chance = min(t + durations[i], frames), cells[t, u, 2 + i]
                reached[later, u + 1] = np.logaddexp(reached[later, u + 1], token + chance)
                later = min(t + max(durations[i], 1), frames)  # a blank always moves on
                reached[later, u] = np.logaddexp(reached[later, u], blank + chance)
    if closed:
        return reached[frames, states - 1]
    best = reached[:, states].max()
    return best + np.log(np.exp(reached[:, states] - best).sum())


@kernel
def emission_frames(margins: np.ndarray) -> np.ndarray:
    """When each token is written, by its (frames, tokens) logit over the blank's. Some searches keep no times."""
    frames, tokens = margins.shape
    best, wrote = np.full((frames, tokens + 1), -np.inf), np.zeros((frames, tokens + 1), np.bool_)
    best[0, 0] = 0
    for t in range(frames):
        for u in range(tokens + 1):
            if t:
                best[t, u] = best[t - 1, u] - (np.logaddexp(0, margins[t - 1, u]) if u < tokens else 0)
            writing = best[t, u - 1] - np.logaddexp(0, -margins[t, u - 1]) if u else -np.inf
            if writing > best[t, u]:
                best[t, u], wrote[t, u] = writing, True
    found, t = np.zeros(tokens, np.int64), frames - 1
    for u in range(tokens, 0, -1):
        while not wrote[t, u]:
            t -= 1
        found[u - 1] = t
    return found
