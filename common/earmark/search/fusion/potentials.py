"""What each phrase earns in a beam search, and how much of it is advanced at each node of the trie.

Both are the same measure: how much likelier the list makes a string than general text does. So the start of a
common word earns nothing and does not crowd the beam, and a start that only the list explains is paid early.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from earmark.phrases.rarity import UNSEEN, UNSEEN_PER_CHARACTER, frequencies
from earmark.search.fusion.automaton import Arcs, Links, link
from earmark.search.fusion.payable import Payable, parts_of, payable
from earmark.search.kernels import kernel
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.trie import NONE, ROOT, SPACE, Trie, build_word_trie, step

# Chosen on LibriSpeech dev-other with whisper-tiny.en.
SCALE, OFFSET = 0.6, 1.5
CROWDING = 1.0  # nats off every reward for each e-fold past 100 phrases, as more of them then fit by chance
MAX_REWARD = 12.0  # nats. Word frequencies, multiplied, overrate the rarity of a long phrase.
FLAT_REWARD = 3.0  # nats a token, as in the K-step paper


class Potentials(NamedTuple):
    """One entry for each state of the automaton."""

    reward: np.ndarray  # for the phrase that ends here
    advance: np.ndarray  # on the phrases that go on from here


def by_rarity(index: Index, parts: Payable, links: Links) -> Potentials:
    own, below = _own_and_below(parts.trie, np.exp(parts.shares), is_sum=True)
    general = _general_log_masses(parts.trie, *_general_text(index.language))
    offset = OFFSET - CROWDING * index.crowding
    with np.errstate(divide="ignore"):
        log_ratios = np.log(own) - general, np.log(below) - general
    limits = _own_and_below(parts.trie, np.minimum(parts.limits, MAX_REWARD), is_sum=False)
    reward, advance = (np.clip(SCALE * ratio + offset, 0, most) for ratio, most in zip(log_ratios, limits, strict=True))
    return _over_states(reward, advance, links)


def phrase_rewards(index: Index) -> np.ndarray:
    """What each phrase earns as it is written."""
    parts = payable(index)
    reward, ends = by_rarity(index, parts, link(parts.trie)).reward, np.flatnonzero(parts.trie.key != NONE)
    of_key = {parts.keys[key]: float(own) for key, own in zip(parts.trie.key[ends], reward[ends], strict=True)}
    return np.array([sum(of_key[key] for key, _ in parts_of(index, form)) for form in range(len(index.texts))], float)


def flat(trie: Trie, links: Links, arcs: Arcs) -> Potentials:
    earned = FLAT_REWARD * _fewest_tokens(trie, links, arcs)
    return _over_states(earned * (trie.key != NONE), earned * (trie.child != NONE), links)


def _over_states(reward: np.ndarray, advance: np.ndarray, links: Links) -> Potentials:
    """From values for the trie's nodes. The root and the outside state earn nothing."""
    potentials = Potentials(*(np.concatenate([[0], values[1:], [0]], dtype=np.float32) for values in (reward, advance)))
    _inherit(potentials.advance, links)
    return potentials


@cache
def _general_text(language: str) -> tuple[Trie, np.ndarray]:
    """A trie of a language's words, and the log-frequency of those that start with each node."""
    table = frequencies(language)
    trie = build_word_trie(table)
    own, below = _own_and_below(trie, np.fromiter(table.values(), float, len(table)), is_sum=True)
    return trie, np.log(own + below + np.finfo(float).tiny).astype(np.float32)


@kernel
def _own_and_below(trie: Trie, of_keys: np.ndarray, is_sum: bool) -> tuple[np.ndarray, np.ndarray]:
    """The value of the key that ends at each node, and the sum or else the highest of those below it."""
    own, below = np.zeros(len(trie.label), np.float32), np.zeros(len(trie.label), np.float32)
    for node in range(len(trie.label) - 1, -1, -1):  # a node is numbered after its parent
        own[node] = 0 if trie.key[node] == NONE else of_keys[trie.key[node]]
        child = trie.child[node]
        while child != NONE:
            if is_sum:
                below[node] += own[child] + below[child]
            else:
                below[node] = max(below[node], own[child], below[child])
            child = trie.sibling[child]
    return own, below


@kernel
def _general_log_masses(trie: Trie, words: Trie, log_masses: np.ndarray) -> np.ndarray:
    """How often general text starts with each node's string, taking its words as independent."""
    nodes = len(trie.label)
    total, earlier_words, within = np.zeros(nodes, np.float32), np.zeros(nodes, np.float32), np.zeros(nodes, np.int32)
    for node in range(nodes):
        child = trie.child[node]
        while child != NONE:
            known = NONE if within[node] == NONE else step(words, within[node], trie.label[child])
            if known == NONE:
                total[child] = min(total[node], earlier_words[node] - UNSEEN) - UNSEEN_PER_CHARACTER
            else:
                total[child] = earlier_words[node] + log_masses[known]
            ended = trie.label[child] == SPACE
            earlier_words[child], within[child] = (total[child], ROOT) if ended else (earlier_words[node], known)
            child = trie.sibling[child]
    return total


@kernel
def _fewest_tokens(trie: Trie, links: Links, arcs: Arcs) -> np.ndarray:
    """The tokens that it takes to write each node's string. A boundary takes none of its own."""
    outside = len(trie.label)
    unreached = trie.depth + 1
    tokens, depths = np.full(outside + 1, unreached, np.int32), np.zeros(outside + 1, np.int32)
    tokens[ROOT] = 0
    for node in links.order:
        child = trie.child[node]
        while child != NONE:
            depths[child], child = depths[node] + 1, trie.sibling[child]
    for node in links.order:
        start, stop = (0, arcs.first[ROOT] // 2) if node == ROOT else (arcs.first[node], arcs.first[node + 1])
        for arc in range(start, stop):
            for target in (arcs.target[arc], arcs.completed[arc]):
                if depths[target] > depths[node]:
                    tokens[target] = min(tokens[target], tokens[node] + 1)
        space = step(trie, node, SPACE)
        if space != NONE:
            tokens[space] = min(tokens[space], tokens[node])
    return np.where(tokens == unreached, 0, tokens)[:outside]


@kernel
def _inherit(advance: np.ndarray, links: Links) -> None:
    """A state also stands for the shorter matches that it falls back to."""
    for node in links.order:
        advance[node] = max(advance[node], advance[links.fallback[node]])
