"""Finds the phrases that sound like a run of a transcript's words, by edit distance over a trie of sounds."""

import numpy as np

from earmark.search.kernels import inner, kernel
from earmark.search.trie import NONE, ROOT, Trie, advance


@inner
def _next_row(
    above: np.ndarray, row: np.ndarray, heard: np.ndarray, sound: int, swap: np.ndarray, gap: np.ndarray
) -> float:
    """Distances to each prefix of `heard` after one more sound. Returns the least."""
    least = row[0] = above[0] + gap[sound]
    for j in range(len(heard)):
        row[j + 1] = min(above[j] + swap[sound, heard[j]], above[j + 1] + gap[sound], row[j] + gap[heard[j]])
        least = min(least, row[j + 1])
    return least


@inner
def _first_row(row: np.ndarray, heard: np.ndarray, gap: np.ndarray) -> None:
    row[0] = 0
    for j in range(len(heard)):
        row[j + 1] = row[j] + gap[heard[j]]


@kernel
def distances(
    said: np.ndarray,
    said_spans: np.ndarray,
    heard: np.ndarray,
    heard_spans: np.ndarray,
    swap: np.ndarray,
    gap: np.ndarray,
) -> np.ndarray:
    """The weighted edit distance of each pair of slices of two strings of sounds. Spans are (2, pairs)."""
    found = np.empty(said_spans.shape[1])
    rows = np.empty((2, len(heard) + 1), np.float32)
    for pair in range(len(found)):
        one, other = said[said_spans[0, pair] : said_spans[1, pair]], heard[heard_spans[0, pair] : heard_spans[1, pair]]
        _first_row(rows[0], other, gap)
        for i in range(len(one)):
            _next_row(rows[i % 2], rows[1 - i % 2], other, one[i], swap, gap)
        found[pair] = rows[len(one) % 2, len(other)]
    return found


@kernel
def find_soundalikes(
    trie: Trie,
    sounds: np.ndarray,
    edges: np.ndarray,
    max_words: int,
    slack: float,
    slack_per_sound: float,
    max_distance: float,
    swap: np.ndarray,
    gap: np.ndarray,
) -> np.ndarray:
    """Rows of (first word, stop word, key, distance, key's sounds) that stay close.

    Word `w` is `sounds[edges[w]:edges[w + 1]]`. After `n` of a key's sounds, close is within
    `min(slack + slack_per_sound * n, max_distance)`.
    """
    found = [0.0 for _ in range(0)]
    words = len(edges) - 1
    path = np.full(trie.depth + 2, ROOT, np.int32)
    for first in range(words):
        last = min(first + max_words, words)
        heard = sounds[edges[first] : edges[last]]
        rows = np.empty((trie.depth + 1, len(heard) + 1), np.float32)
        _first_row(rows[0], heard, gap)
        depth = advance(trie, path, 0, True)
        while depth:
            node, limit = path[depth], min(slack + slack_per_sound * depth, max_distance)
            close = _next_row(rows[depth - 1], rows[depth], heard, trie.label[node], swap, gap) <= limit
            key = trie.key[node] if close else NONE
            while key != NONE:
                for stop in range(first + 1, last + 1):
                    distance = np.float64(rows[depth, edges[stop] - edges[first]])
                    if distance <= limit:
                        found.extend((float(first), float(stop), float(key), distance, float(depth)))
                key = trie.twin[key]
            depth = advance(trie, path, depth, close)
    return np.array(found).reshape(-1, 5)
