"""Finds the phrases that sound like a run of a transcript's words, by edit distance over a trie of sounds."""

import numpy as np

from earmark.phrases.sounds import GAP_COSTS, SWAP_COSTS, pronounce
from earmark.search.correction.candidates import Candidates, longest_run
from earmark.search.correction.draft import Draft
from earmark.search.correction.selection import roughly_best
from earmark.search.kernels import inner, kernel
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.trie import NONE, ROOT, Trie, advance, pack

# At any strength, an edit must keep some of the sounds that it replaces. On dev-other, 99% of right edits do.
NEAR, NEAR_PER_SOUND = 0.5, 0.55
# How far a phrase's sounds may stray from the words' in the walk: at first, for each further sound, and at most. All
# shrink by NARROWING each time the list grows e-fold past 100 phrases, as a distant phrase can then no longer win.
SLACK, SLACK_PER_SOUND, MAX_DISTANCE, NARROWING = 0.9, 0.35, 4.0, 0.065


def is_near(distance: np.ndarray, sounds: np.ndarray) -> np.ndarray:
    """Whether two strings of about that many sounds could be taken for each other."""
    return distance <= NEAR + NEAR_PER_SOUND * sounds


def sound_alike(one: str, other: str) -> bool:
    """Whether two folded texts could be. It goes by the shorter, so that no text is like one with nothing in it."""
    sounds, edges = pack(pronounce([one, other]))
    distance = distances(sounds, edges[:2, None], sounds, edges[1:, None], SWAP_COSTS, GAP_COSTS)
    return bool(is_near(distance, np.diff(edges).min())[0])


def propose_soundalikes(draft: Draft, index: Index, breadth: float) -> Candidates:
    """The best by what the walk itself tells of them, and all that sound the same."""
    scale = max(1 - NARROWING * index.crowding, NARROWING)
    limits = (SLACK * scale, SLACK_PER_SOUND * scale, MAX_DISTANCE * scale)
    arguments = (*draft.sounds, longest_run(index), *limits, SWAP_COSTS, GAP_COSTS)
    found = index.find_by_sounds(lambda trie: find_soundalikes(trie, *arguments))
    distance, sounds = found[:, 3:].T
    is_kept = roughly_best(draft, index, found, "decoder", breadth, distance=distance, length=np.log(sounds))
    return Candidates.from_rows(draft, index, found[is_kept | (distance == 0)])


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
