"""A trie over bytes, in flat arrays that compiled kernels can walk."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from earmark.search.kernels import inner, kernel

ROOT, NONE = 0, -1
SPACE, APOSTROPHE = ord(" "), ord("'")
_END = ord("\n")  # between keys, which never hold one


class Trie(NamedTuple):
    """Siblings are chained in the order of their labels, so a walk does not depend on the order of the keys."""

    label: np.ndarray  # (nodes,) the byte that leads here
    child: np.ndarray  # (nodes,) the first child
    sibling: np.ndarray  # (nodes,) the next child of the same parent
    key: np.ndarray  # (nodes,) a key that ends here
    twin: np.ndarray  # (keys,) another key that ends at the same node
    depth: int  # the length of the longest key


def pack(strings: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """Strings for a kernel: the `i`th is `text[edges[i]:edges[i + 1]]`."""
    return np.frombuffer(b"".join(strings), np.uint8), np.array([0, *accumulate(map(len, strings))])


def build_trie(keys: Sequence[bytes]) -> Trie:
    return _build_from_lines(b"\n".join([*keys, b""]))


def build_word_trie(keys: Iterable[str]) -> Trie:
    """Of folded keys. Each ends with the boundary after its last word, so a match cannot stop inside a word."""
    return _build_from_lines(" \n".join([*keys, ""]).encode(errors="replace"))


def _build_from_lines(lines: bytes) -> Trie:
    """A trie of keys that each end in a newline."""
    text = np.frombuffer(lines, np.uint8)
    edges, heads = _split(text, lines.count(b"\n"))
    # Keys that start alike are inserted together, which keeps a long list's nodes in the processor's cache.
    return Trie(*_insert(text, edges, np.argsort(heads, kind="stable")))


@kernel
def _split(text: np.ndarray, keys: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each key starts, and a hash of its first three bytes."""
    edges, heads, number = np.zeros(keys + 1, np.int64), np.zeros(keys, np.uint16), 0
    for i, byte in enumerate(text):
        if byte == _END:
            number += 1
            edges[number] = i + 1
        elif i - edges[number] < 3:
            heads[number] = heads[number] * 32 + byte % 32
    return edges, heads


@kernel
def _insert(text: np.ndarray, edges: np.ndarray, order: np.ndarray) -> tuple[Any, ...]:
    room = len(text) + 1
    label = np.zeros(room, np.uint8)
    child, sibling, key = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.int32)
    twin = np.empty(len(order), np.int32)
    child[ROOT] = sibling[ROOT] = key[ROOT] = NONE
    nodes, depth = 1, 0
    for number in order:
        node, start, stop = ROOT, edges[number], edges[number + 1] - 1
        for i in range(start, stop):
            before, found, byte = NONE, child[node], text[i]
            while found != NONE and label[found] < byte:
                before, found = found, sibling[found]
            if found == NONE or label[found] != byte:
                label[nodes], child[nodes], sibling[nodes], key[nodes] = byte, NONE, found, NONE
                if before == NONE:
                    child[node] = nodes
                else:
                    sibling[before] = nodes
                found, nodes = nodes, nodes + 1
            node = found
        twin[number], key[node], depth = key[node], number, max(depth, stop - start)
    return label[:nodes].copy(), child[:nodes].copy(), sibling[:nodes].copy(), key[:nodes].copy(), twin, depth


@inner
def step(trie: Trie, node: int, byte: int) -> int:
    """The child of `node` by `byte`, or NONE."""
    found = trie.child[node]
    while found != NONE and trie.label[found] < byte:
        found = trie.sibling[found]
    return found if found != NONE and trie.label[found] == byte else NONE


@kernel
def find_node(trie: Trie, text: bytes) -> int:
    """The node to which a text leads, or NONE."""
    node = ROOT
    for byte in text:
        node = step(trie, node, byte)
        if node == NONE:
            return NONE
    return node


@inner
def advance(trie: Trie, path: np.ndarray, depth: int, descend: bool) -> int:
    """Move `path[:depth + 1]` on to the next node of a depth-first walk, and return its depth: 0 at the end."""
    if descend and trie.child[path[depth]] != NONE:
        path[depth + 1] = trie.child[path[depth]]
        return depth + 1
    while depth > 0 and trie.sibling[path[depth]] == NONE:
        depth -= 1
    if depth > 0:
        path[depth] = trie.sibling[path[depth]]
    return depth
