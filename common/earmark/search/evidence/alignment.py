"""Places tokens in time: on a CTC model's frames, or along an attention decoder's alignment heads."""

from collections.abc import Sequence

import numpy as np

from earmark.search.correction.edits import Edit, edit_tokens
from earmark.search.kernels import kernel

MARGIN = 2  # unchanged tokens on each side of an edit that may move to make room


def edit_path(log_probs: np.ndarray, path: np.ndarray, blank: int, edits: Sequence[Edit]) -> np.ndarray:
    """A draft's CTC path, changed around each edit to spell its tokens. One that finds no room is left out."""
    path = path.copy()
    for edit in reversed(edits):  # so that the tokens before it keep their numbers
        spans = token_spans(path, blank)
        tokens, margin = path[spans[:, 0]].tolist(), MARGIN
        while margin < 2 * (len(tokens) + MARGIN):
            first, stop = max(edit.old_tokens.start - margin, 0), min(edit.old_tokens.stop + margin, len(tokens))
            frames = slice(spans[first, 0] if first else 0, spans[stop - 1, 1] if stop < len(tokens) else len(path))
            wanted = edit_tokens(tokens[first:stop], [edit.shifted(0, -first)])
            aligned = force_align(log_probs[frames], np.array(wanted, np.int64), blank)
            if len(aligned):
                path[frames] = aligned
                break
            margin *= 2
    return path


def path_tokens(path: np.ndarray, blank: int) -> list[int]:
    """The tokens that a CTC path spells."""
    return path[token_spans(path, blank)[:, 0]].tolist()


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
