"""Finds the listed phrases that a text already has, in any spelling."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from earmark.phrases.folding import Word
from earmark.phrases.rarity import is_ordinary
from earmark.search.correction.guards import may_replace
from earmark.search.kernels import kernel
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.trie import APOSTROPHE, NONE, ROOT, SPACE, Trie, pack, step

_PAUSE = re.compile(r"[.,;:!?。，、！？](?!\d)")


def find_phrases(text: str, words: Sequence[Word], index: Index, taken: Collection[int]) -> Iterator[tuple[range, int]]:
    """The words and the form of the leftmost, longest phrases that use none of the `taken` words."""
    keys = pack([word.key.encode(errors="replace") for word in words])
    reached = 0
    for first, stop, form in sorted(_find_keys(index.trie, *keys), key=lambda found: (found[0], -found[1])):
        if first < reached or any(word in taken for word in range(first, stop)):
            continue
        written = text[words[first].start : words[stop - 1].stop]
        twins = index.twins.get(form, [form])
        form = next((twin for twin in twins if index.text(twin).casefold() == written.casefold()), form)
        is_meant = written == index.text(form) or _means_the_phrase(written, index, form)
        if is_meant and may_replace(text, words, range(first, stop), index, form):
            reached = stop
            yield range(first, stop), form


def _means_the_phrase(written: str, index: Index, form: int) -> bool:
    """Whether words that fold to a form are its phrase. "New. York" is not "New York", nor is "will" the name."""
    key, has_pause = index.keys[form], _PAUSE.search(index.text(form) + index.forms[form])
    has_initials = any(len(word) == 1 and word.isascii() for word in key.split())
    if _PAUSE.search(written) and not (has_pause or has_initials):
        return False
    return index.is_given(form) or not is_ordinary(key, index.language)


@kernel
def _find_keys(trie: Trie, text: np.ndarray, edges: np.ndarray) -> list[tuple[int, int, int]]:
    """Every (first word, stop word, key). A word that starts with an apostrophe is the end of the one before."""
    found = [(0, 0, 0) for _ in range(0)]
    for first in range(len(edges) - 1):
        node = ROOT
        for word in range(first, len(edges) - 1):
            if word > first and text[edges[word]] != APOSTROPHE:
                node = step(trie, node, SPACE)
            for byte in text[edges[word] : edges[word + 1]]:
                node = step(trie, node, byte) if node != NONE else NONE
            if node == NONE:
                break
            end = step(trie, node, SPACE)
            if end != NONE and trie.key[end] != NONE:
                found.append((first, word + 1, trie.key[end] + 0))
    return found
