"""CTC kernels that score spellings over every alignment and every way of splitting them into tokens.

They work on odds: a frame's probabilities over that of its best token, so the greedy path scores 1. Word
boundaries are free here, since a name is often heard as two words. A token counts as its letters alone, and one
without letters as a blank.
"""

from typing import NamedTuple

import numpy as np

from earmark.search.kernels import inner, kernel
from earmark.search.lexicon.trie import NONE, ROOT, SPACE, Trie, advance, step

_S = ord("s")


class Frames(NamedTuple):
    odds: np.ndarray  # (spellings, frames), summed over the tokens that have the same letters
    idle: np.ndarray  # (frames,) the odds of writing no letter
    spellings: Trie  # its keys index `odds`


class _Columns(NamedTuple):
    """For each number of letters written, the odds of having written them by each frame of a window."""

    written: np.ndarray  # (letters + 1, frames + 1)
    rested: np.ndarray  # the same, ending on a blank
    band: np.ndarray  # (letters + 1, 2) the range of frames in which they are worth keeping
    letters: np.ndarray  # (letters,)
    inside: np.ndarray  # (letters + 1, longest token + 1): the last k letters as a node of the spellings


@kernel
def sum_odds(odds: np.ndarray, of_token: np.ndarray, spellings: int) -> tuple[np.ndarray, np.ndarray]:
    """From (frames, vocab) odds to those of `Frames`. A token without letters has spelling -1."""
    summed = np.zeros((spellings + 1, len(odds)), np.float32)
    for t in range(len(odds)):
        for token in range(odds.shape[1]):
            summed[of_token[token], t] += odds[t, token]
    return summed[:-1], summed[-1]


@kernel
def _columns(frames: Frames, letters: int, width: int) -> _Columns:
    return _Columns(
        np.empty((letters + 1, width + 1), np.float32),
        np.empty((letters + 1, width + 1), np.float32),
        np.empty((letters + 1, 2), np.int64),
        np.empty(letters, np.uint8),
        np.empty((letters + 1, frames.spellings.depth + 1), np.int32),
    )


@inner
def _begin(frames: Frames, columns: _Columns, start: int, width: int, floor: float) -> None:
    t, odds = 0, 1.0
    while t <= width and odds >= floor:
        columns.written[0, t] = columns.rested[0, t] = odds
        odds *= frames.idle[start + t] if t < width else 0.0
        t += 1
    columns.band[0, 0], columns.band[0, 1] = 0, t
    columns.inside[0, 0] = ROOT


@inner
def _write(frames: Frames, columns: _Columns, n: int, letter: int, start: int, width: int, floor: float) -> bool:
    """Fill column `n` from the earlier ones, through each token that ends in this letter. False at a dead end."""
    written, rested, band, letters, inside = columns
    letters[n - 1], inside[n, 0] = letter, ROOT
    low = high = width + 1
    alive = False
    for k in range(1, min(n, frames.spellings.depth) + 1):
        node, source = inside[n - 1, k - 1], n - k
        live = node != NONE and band[source, 0] < band[source, 1]
        node = inside[n, k] = step(frames.spellings, node, letter) if live else NONE
        alive |= node != NONE and frames.spellings.child[node] != NONE
        if node == NONE or frames.spellings.key[node] == NONE:
            continue
        doubled = n >= 2 * k  # a blank must part a token from the same letters before it, however those were split
        for i in range(source, n if doubled else 0):
            doubled &= letters[i] == letters[i - k]
        before, spelling = rested if doubled else written, frames.spellings.key[node]
        emitting = resting = 0.0
        for t in range(band[source, 0], width):
            entering = before[source, t] if t < band[source, 1] else 0.0
            resting = (resting + emitting) * frames.idle[start + t]
            emitting = (emitting + entering) * frames.odds[spelling, start + t]
            if emitting + resting < floor:
                if t >= band[source, 1]:
                    break
                emitting = resting = 0.0
                continue
            if low == high:
                low = high = t + 1
            while low > t + 1:
                low -= 1
                written[n, low] = rested[n, low] = 0.0
            while high <= t + 1:
                written[n, high] = rested[n, high] = 0.0
                high += 1
            written[n, t + 1] += emitting + resting
            rested[n, t + 1] += resting
    band[n, 0], band[n, 1] = low, high
    return alive or low < high


@inner
def _odds(columns: _Columns, n: int, frame: int) -> float:
    """Of having written `n` letters by a frame of the window."""
    return np.float64(columns.written[n, frame]) if columns.band[n, 0] <= frame < columns.band[n, 1] else 0.0


@kernel
def spelling_costs(
    frames: Frames, text: np.ndarray, edges: np.ndarray, starts: np.ndarray, stops: np.ndarray, max_cost: float
) -> np.ndarray:
    """-ln of the odds that frames `starts[i]:stops[i]` spell `text[edges[i]:edges[i + 1]]`, at most `max_cost`."""
    costs, floor = np.full(len(starts), max_cost), np.exp(-max_cost)
    columns = _columns(frames, np.diff(edges).max(), (stops - starts).max())
    for i in range(len(starts)):
        n, width = 0, stops[i] - starts[i]
        _begin(frames, columns, starts[i], width, floor)
        for letter in text[edges[i] : edges[i + 1]]:
            if letter != SPACE:
                n += 1
                _write(frames, columns, n, letter, starts[i], width, floor)
        odds = _odds(columns, n, width)
        if odds > 0:
            costs[i] = -np.log(odds)
    return costs


@kernel
def find_spellings(
    trie: Trie,
    frames: Frames,
    starts: np.ndarray,
    stops: np.ndarray,
    max_words: int,
    max_costs: np.ndarray,
    plurals: np.ndarray,
) -> np.ndarray:
    """Rows of (first word, stop word, key, cost), for each key spelled for at most `max_costs[first word]`.

    Where its last word is one of the `plurals`, a key may be spelled with an "s" after it.
    """
    found = [0.0 for _ in range(0)]
    words = len(starts)
    lasts = np.minimum(np.arange(words) + max_words, words)
    columns = _columns(frames, trie.depth, (stops[lasts - 1] - starts).max())
    path, letters = np.full(trie.depth + 2, ROOT, np.int32), np.zeros(trie.depth + 1, np.int64)
    for first in range(words):
        start, width, floor = starts[first], stops[lasts[first] - 1] - starts[first], np.exp(-max_costs[first])
        if max_costs[first] < 0:
            continue
        _begin(frames, columns, start, width, floor)
        depth = advance(trie, path, 0, True)
        while depth:
            node = path[depth]
            space = trie.label[node] == SPACE
            n = letters[depth] = letters[depth - 1] + (not space)
            alive = space or _write(frames, columns, n, trie.label[node], start, width, floor)
            if alive and trie.key[node] != NONE and n:
                for stop in range(first + 1, lasts[first] + 1):
                    end = stops[stop - 1] - start
                    odds = _odds(columns, n, end)
                    if plurals[stop - 1]:
                        _write(frames, columns, n + 1, _S, start, width, floor)
                        odds = max(odds, _odds(columns, n + 1, end))
                    if odds >= floor:
                        found.extend((float(first), float(stop), float(trie.key[node]), -np.log(odds)))
            depth = advance(trie, path, depth, alive)
    return np.array(found).reshape(-1, 4)
