"""Each compiled kernel against a slow twin that is plainly right."""

import itertools
import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.phrases.sounds import GAP_COSTS, SWAP_COSTS
from earmark.search.correction import selection, soundalike
from earmark.search.evidence import alignment, lattice, transducer
from earmark.search.lexicon.trie import NONE, ROOT, build_trie, pack, step
from earmark.search.lexicon.vocabulary import Vocabulary

seeds = st.integers(0, 2**32 - 1)
keys = st.lists(st.text("abc", min_size=1, max_size=4).map(str.encode), min_size=1, max_size=12)
SPELLINGS = [b"a", b"b", b"c", b"ab", b"bca"]


def collapse(path, blank):
    return [token for token, _ in itertools.groupby(path) if token != blank]


def random_frames(seed, count):
    odds = np.random.default_rng(seed).uniform(0.01, 1, (count, len(SPELLINGS) + 1)).astype(np.float32)
    return odds, lattice.Frames(
        *lattice.sum_odds(odds, np.array([*range(len(SPELLINGS)), -1]), 5), build_trie(SPELLINGS)
    )


def summed_paths(odds):
    """The odds of every text, over all paths that have a blank before each repeat."""
    totals = {}
    for path in itertools.product(range(odds.shape[1]), repeat=len(odds)):
        text, previous = b"", b""
        for token, _ in itertools.groupby(path):
            spelling = [*SPELLINGS, b""][token]
            if previous and spelling and text.endswith(spelling):
                break
            text, previous = text + spelling, spelling
        else:
            totals[text] = totals.get(text, 0) + math.prod(odds[range(len(odds)), path].tolist())
    return totals


@given(keys, st.text("abc", max_size=4).map(str.encode))
def test_the_trie_holds_exactly_its_keys(listed, text):
    trie, node = build_trie(listed), ROOT
    for byte in text:
        node = step(trie, node, byte) if node != NONE else NONE
    assert (node != NONE) == any(key.startswith(text) for key in listed)
    found, key = [], NONE if node == NONE else trie.key[node]
    while key != NONE:
        found, key = [key, *found], trie.twin[key]
    assert found == [i for i, key in enumerate(listed) if key == text]


@pytest.mark.parametrize("seed", range(8))
def test_spelling_costs_sum_every_alignment_and_split(seed):
    odds, frames = random_frames(seed, 5)
    totals = summed_paths(odds[1:])
    texts = [b"a", b"aa", b"ab", b"abca", b"bcab", b"abab", b"a b", b"cccc"]
    costs = lattice.spelling_costs(frames, *pack(texts), np.full(8, 1), np.full(8, 5), 60.0)
    assert costs == pytest.approx(
        [-math.log(totals.get(text.replace(b" ", b""), math.exp(-60))) for text in texts], abs=1e-4
    )


@pytest.mark.parametrize("seed", range(8))
def test_find_spellings_finds_every_key_in_every_span(seed):
    odds, frames = random_frames(seed, 5)
    listed, starts, stops = [b"a ", b"ab ", b"ab ca ", b"bb ", b"cabc "], np.array([0, 1, 3]), np.array([2, 3, 5])
    found = lattice.find_spellings(build_trie(listed), frames, starts, stops, 2, np.full(3, 60.0), np.zeros(3, bool))
    expected = {}
    for first, stop in [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3)]:
        totals = summed_paths(odds[starts[first] : stops[stop - 1]])
        spelled = {i: totals.get(key.replace(b" ", b"")) for i, key in enumerate(listed)}
        expected.update({(first, stop, i): -math.log(total) for i, total in spelled.items() if total})
    assert {tuple(row[:3]): row[3] for row in found.tolist()} == pytest.approx(expected, abs=1e-4)


def test_find_spellings_lets_a_key_take_an_s_where_the_draft_has_one():
    vocabulary = Vocabulary(["a", "s", "<blank>"])
    odds = np.array([[1, 1e-9, 1e-9], [1e-9, 1, 1e-9]], np.float32)
    frames = lattice.Frames(*lattice.sum_odds(odds, vocabulary.spellings[1], 2), vocabulary.spellings[0])
    window = build_trie([b"a "]), frames, np.array([0]), np.array([2]), 1, np.array([5.0])
    assert [len(lattice.find_spellings(*window, np.array([plural]))) for plural in (False, True)] == [0, 1]


@cache
def edit_distance(said, heard):
    if not said or not heard:
        return float(sum(GAP_COSTS[sound] for sound in said + heard))
    return min(
        SWAP_COSTS[said[0], heard[0]] + edit_distance(said[1:], heard[1:]),
        GAP_COSTS[said[0]] + edit_distance(said[1:], heard),
        GAP_COSTS[heard[0]] + edit_distance(said, heard[1:]),
    )


@given(keys, keys)
def test_soundalikes_are_those_within_the_distance(listed, words):
    found = soundalike.find_soundalikes(build_trie(listed), *pack(words), 2, 1.62, 0.0, 1.62, SWAP_COSTS, GAP_COSTS)
    spans = [(first, stop) for first in range(len(words)) for stop in range(first + 1, min(first + 2, len(words)) + 1)]
    every = {
        (*span, i): edit_distance(key, b"".join(words[slice(*span)])) for span in spans for i, key in enumerate(listed)
    }
    expected = {pair: distance for pair, distance in every.items() if distance <= 1.62}
    assert {tuple(row[:3]): row[3] for row in found.tolist()} == pytest.approx(expected, abs=1e-5)


@given(keys, keys)
def test_distances(said, heard):
    count = min(len(said), len(heard))
    packed = [
        part
        for text, edges in (pack(said), pack(heard))
        for part in (text, np.array([edges[:count], edges[1 : count + 1]]))
    ]
    expected = [edit_distance(*pair) for pair in zip(said, heard, strict=False)]
    assert soundalike.distances(*packed, SWAP_COSTS, GAP_COSTS) == pytest.approx(expected, abs=1e-5)


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(1, 3), st.integers(-3, 9)), min_size=1, max_size=8))
def test_best_set_beats_every_set_without_overlap(spans):
    stop, length, gain = np.array(sorted(spans)).T.copy()
    first = stop - length

    def total(chosen):
        return gain[list(chosen)].sum() if all(stop[a] <= first[b] for a, b in itertools.pairwise(chosen)) else -1

    best = max(
        total(chosen) for size in range(len(spans) + 1) for chosen in itertools.combinations(range(len(spans)), size)
    )
    assert total(selection.best_set(first, stop, gain.astype(float))) == best


@given(seeds, st.lists(st.integers(0, 1), max_size=4))
def test_force_align_is_the_best_path_that_spells_the_tokens(seed, tokens):
    log_probs = np.random.default_rng(seed).normal(size=(5, 3)).astype(np.float32)
    paths = [path for path in itertools.product(range(3), repeat=5) if collapse(path, 2) == tokens]
    best = max(paths, key=lambda path: log_probs[range(5), path].sum(), default=())
    assert tuple(alignment.force_align(log_probs, np.array(tokens, np.int64), 2)) == best


@given(st.lists(st.integers(1, 4), min_size=1, max_size=5))
def test_warp_follows_a_ridge(lengths):
    ridge = np.repeat(np.eye(len(lengths)), lengths, axis=1) * 2 - 1
    assert alignment.warp(ridge).tolist() == np.cumsum([0, *lengths[:-1]]).tolist()


@given(seeds, st.sampled_from([(), (0, 1, 2)]), st.booleans())
def test_sum_paths_sums_every_path_of_a_transducer(seed, durations, closed):
    cells = np.log(np.random.default_rng(seed).uniform(0.1, 1, (4, 3, 2 + len(durations))))

    def chance(t, u):
        if t >= 4 or u == 3:
            return float(u == 2 if closed else u == 3)
        token, blank, *lengths = np.exp(cells[t, u])
        if not durations:
            return token * chance(t, u + 1) + blank * chance(t + 1, u)
        moves = zip(durations, lengths, strict=True)
        return sum(share * (token * chance(t + d, u + 1) + blank * chance(t + max(d, 1), u)) for d, share in moves)

    assert transducer.sum_paths(cells, np.array(durations, np.int64), closed) == pytest.approx(math.log(chance(0, 0)))


@given(seeds)
def test_emission_frames_are_the_best_alignment(seed):
    margins = np.random.default_rng(seed).normal(0, 3, (5, 3))

    def cost(frames):
        waits = [margins[t, u] for u, frame in enumerate(frames) for t in range(frames[u - 1] if u else 0, frame)]
        return np.logaddexp(0, [*waits, *-margins[frames, range(3)]]).sum()

    assert tuple(transducer.emission_frames(margins)) == min(
        itertools.combinations_with_replacement(range(5), 3), key=cost
    )
