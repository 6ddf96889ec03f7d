"""Places tokens in time: on a CTC model's frames, or along an attention decoder's gaze."""

from collections.abc import Sequence

import numpy as np

from earmark.search.kernels import kernel
from earmark.search.swaps import Swap, apply_swaps

MARGIN = 2  # unchanged tokens on each side of a swap that may move to make room
MIN_CERTAINTY = 0.8  # of a frame that is rewritten, so that a beam search follows it too


def realign(
    log_probs: np.ndarray,
    blank: int,
    tokens: list[int],
    spans: np.ndarray,
    swaps: Sequence[Swap],
    certainty: list[float],
) -> np.ndarray | None:
    """Log-probabilities whose greedy path spells the swapped tokens, or None if the frames are too few for them.

    `spans` are the (tokens, 2) frames of the old ones. Frames away from the swaps stay as they are.
    """
    margin = MARGIN
    while True:
        regions: list[list[int]] = []
        for i, swap in enumerate(swaps):
            if regions and swap.start - swaps[i - 1].stop < 2 * margin:
                regions[-1].append(i)
            else:
                regions.append([i])
        rewritten = log_probs.copy()
        for region in regions:
            first, stop = max(swaps[region[0]].start - margin, 0), min(swaps[region[-1]].stop + margin, len(tokens))
            frames = slice(spans[first, 0] if first else 0, spans[stop - 1, 1] if stop < len(tokens) else None)
            target = apply_swaps(tokens, [swaps[i] for i in region], first, stop)
            path = force_align(log_probs[frames], np.array(target, np.int64), blank)
            if not len(path):
                break
            _favor(rewritten[frames], path, max(MIN_CERTAINTY, min(certainty[i] for i in region)))
        else:
            return rewritten
        if margin > len(tokens):
            return None
        margin *= 2


def _favor(log_probs: np.ndarray, path: np.ndarray, certainty: float) -> None:
    frames, share = np.arange(len(path)), min(certainty, 1 - 1e-6)
    log_probs += np.log1p(-share)
    log_probs[frames, path] = np.logaddexp(log_probs[frames, path], np.log(share))


def token_spans(path: np.ndarray, blank: int) -> np.ndarray:
    """The first frame of each token on a CTC path, and the frame after its last: (tokens, 2)."""
    edges = np.ones(len(path) + 1, bool)
    edges[1:-1] = path[1:] != path[:-1]
    changes = np.flatnonzero(edges)
    return np.array([changes[:-1], changes[1:]]).T[path[changes[:-1]] != blank]


@kernel
def force_align(log_probs: np.ndarray, tokens: np.ndarray, blank: int) -> np.ndarray:
    """The likeliest CTC path that spells the tokens. It is empty if there is none."""
    labels = np.full(2 * len(tokens) + 1, blank)
    labels[1::2] = tokens
    scores, moves = np.full(len(labels), -np.inf), np.zeros((len(log_probs), len(labels)), np.int8)
    scores[0] = 0
    for t in range(len(log_probs)):
        for s in range(len(labels) - 1, -1, -1):
            for move in range(1, min(s, 2 if labels[s] != labels[max(s - 2, 0)] else 1) + 1):
                if scores[s - move] > scores[s - moves[t, s]]:
                    moves[t, s] = move
            scores[s] = scores[s - moves[t, s]] + max(log_probs[t, labels[s]], -1e4)
    s = len(labels) - 1 - (len(tokens) > 0 and scores[-2] > scores[-1])
    path = np.empty(len(log_probs) if scores[s] > -np.inf else 0, np.int64)
    for t in range(len(path) - 1, -1, -1):
        path[t], s = labels[s], s - moves[t, s]
    return path


@kernel
def warp(affinity: np.ndarray) -> np.ndarray:
    """The frame at which each row starts, on the monotonic path through (rows, frames) with the most affinity."""
    rows, frames = affinity.shape
    total = np.full((rows + 1, frames + 1), -np.inf)
    total[0, 0] = 0
    for row in range(rows):
        for t in range(frames):
            total[row + 1, t + 1] = affinity[row, t] + max(total[row, t], total[row, t + 1], total[row + 1, t])
    starts, row, t = np.zeros(rows, np.int64), rows, frames
    while row and t:
        starts[row - 1] = t - 1
        diagonal, up, left = total[row - 1, t - 1], total[row - 1, t], total[row, t - 1]
        row, t = (row - 1, t - 1) if diagonal >= max(up, left) else (row - 1, t) if up > left else (row, t - 1)
    return starts
