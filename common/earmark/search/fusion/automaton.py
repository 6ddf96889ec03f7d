"""The trie as an automaton over a model's tokens, in flat arrays.

It is Aho-Corasick matching, anchored at the starts of words. Its states are the trie's nodes and one more, for
being inside a word that begins no phrase. A phrase is completed by the boundary after it. A node has arcs only for
the spellings that follow its own path, and takes all others from its fallback.
"""

from typing import NamedTuple

import numpy as np

from earmark.search.kernels import inner, kernel
from earmark.search.lexicon.trie import APOSTROPHE, NONE, ROOT, SPACE, Trie, step
from earmark.search.lexicon.vocabulary import Folds


class Links(NamedTuple):
    """One entry for each state. ROOT stands for no phrase, since it completes none."""

    fallback: np.ndarray  # the longest shorter match
    completed: np.ndarray  # the end node of the longest phrase that ends here
    closing: np.ndarray  # and of the one that a boundary would complete
    order: np.ndarray  # the nodes, shallow ones first


class Arcs(NamedTuple):
    """The first arcs are those of the root and of the outside state, which have one for every spelling."""

    first: np.ndarray  # (states + 1,) where a node's own arcs start
    spelling: np.ndarray
    target: np.ndarray
    completed: np.ndarray  # by a boundary after the spelling's first byte


@inner
def _at_boundary(trie: Trie, state: int) -> bool:
    return state == ROOT or (state < len(trie.label) and trie.label[state] == SPACE)


@inner
def _move(trie: Trie, fallback: np.ndarray, state: int, byte: int) -> int:
    outside = len(trie.label)
    if byte == SPACE and _at_boundary(trie, state):
        return state
    while state != outside:
        child = step(trie, state, byte)
        if child != NONE:
            return child
        state = fallback[state]
    return ROOT if byte == SPACE else outside


@kernel
def link(trie: Trie) -> Links:
    outside = len(trie.label)
    fallback = np.full(outside + 1, outside, np.int32)
    completed, closing = np.zeros(outside + 1, np.int32), np.zeros(outside + 1, np.int32)
    order, count = np.zeros(outside, np.int32), 1
    for i in range(outside):
        node = order[i]
        child = trie.child[node]
        while child != NONE:
            fallback[child] = _move(trie, fallback, fallback[node], trie.label[child])
            is_phrase = trie.key[child] != NONE and node != ROOT
            completed[child] = child if is_phrase else completed[fallback[child]]
            order[count], count, child = child, count + 1, trie.sibling[child]
    for node in order:
        if not _at_boundary(trie, node):
            closing[node] = completed[_move(trie, fallback, node, SPACE)]
    return Links(fallback, completed, closing, order)


@inner
def _walk(trie: Trie, links: Links, state: int, spelling: np.ndarray) -> tuple[int, int]:
    """The state after a spelling, and the last phrase completed on the way. "'s" completes one too."""
    completed = ROOT
    for i in range(len(spelling)):
        byte, closing = spelling[i], links.closing[state]
        if state != len(trie.label) or byte == SPACE:
            state = _move(trie, links.fallback, state, byte)
        if closing != ROOT and ((byte == SPACE and i > 0) or (byte == APOSTROPHE and state == len(trie.label))):
            completed = closing
    return state, completed


@inner
def _own_spellings(trie: Trie, spellings: Trie, node: int, stack: np.ndarray, found: np.ndarray) -> int:
    """Put in `found` those that stay on a path from `node`, or complete a phrase on it. Returns how many."""
    opening = step(spellings, ROOT, SPACE)
    stack[0, 0], stack[0, 1], top, count = node, ROOT, 1, 0
    if _at_boundary(trie, node) and opening != NONE:
        stack[1, 0], stack[1, 1], top = node, opening, 2
    while top:
        top -= 1
        here, spelled = stack[top, 0], stack[top, 1]  # `here` is NONE once a phrase is complete
        if spellings.key[spelled] != NONE:
            found[count], count = spellings.key[spelled], count + 1
        if here == NONE:
            follower = spellings.child[spelled]
            while follower != NONE:
                stack[top, 0], stack[top, 1], top, follower = NONE, follower, top + 1, spellings.sibling[follower]
            continue
        child = trie.child[here]
        while child != NONE:
            follower, ends = step(spellings, spelled, trie.label[child]), trie.key[child] != NONE
            if follower != NONE:
                stack[top, 0], stack[top, 1], top = NONE if ends and spelled != ROOT else child, follower, top + 1
            follower = step(spellings, spelled, APOSTROPHE) if ends else NONE
            if follower != NONE and step(trie, here, APOSTROPHE) == NONE:
                stack[top, 0], stack[top, 1], top = NONE, follower, top + 1
            child = trie.sibling[child]
    return count


@kernel
def find_arcs(trie: Trie, links: Links, folds: Folds) -> Arcs:
    outside, every = len(trie.label), len(folds.edges) - 1
    stack, found = np.empty((2 * len(folds.trie.label) + 2, 2), np.int32), np.empty(3 * every, np.int32)
    first = np.full(outside + 2, 2 * every, np.int64)
    for node in range(1, outside + 1):
        first[node + 1] = first[node] + (_own_spellings(trie, folds.trie, node, stack, found) if node < outside else 0)
    arcs = Arcs(
        first, np.zeros(first[-1], np.int32), np.full(first[-1], outside, np.int32), np.zeros(first[-1], np.int32)
    )
    _fill(trie, links, folds, arcs, stack, found)
    return arcs


@inner
def _fill(trie: Trie, links: Links, folds: Folds, arcs: Arcs, stack: np.ndarray, found: np.ndarray) -> None:
    outside, every = len(trie.label), len(folds.edges) - 1
    for state in range(outside + 1):
        dense = state in (ROOT, outside)
        count = _own_spellings(trie, folds.trie, ROOT if dense else state, stack, found)
        if dense:
            for spelling in folds.with_inner_space:  # any other that leaves the trie stays outside
                found[count], count = spelling, count + 1
        for i in range(count):
            spelling = found[i]
            dense_start = every if state == outside else 0
            arc = dense_start + spelling if dense else arcs.first[state] + i
            text = folds.text[folds.edges[spelling] : folds.edges[spelling + 1]]
            arcs.spelling[arc] = spelling
            arcs.target[arc], arcs.completed[arc] = _walk(trie, links, state, text)
