"""Finds the listed phrases that a text already has, in any spelling."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from earmark.phrases.endings import NO_ENDING, PLURAL
from earmark.phrases.folding import Word, keys_of
from earmark.phrases.rarity import COMMON, has_function_word, is_ordinary
from earmark.search.correction.guards import may_replace
from earmark.search.kernels import kernel
from earmark.search.lexicon.index import Index, Wording
from earmark.search.lexicon.trie import APOSTROPHE, NONE, ROOT, SPACE, Trie, pack, step

MAX_SHORT = 3  # letters
_S = ord("s")
_PAUSE = re.compile(r"[.,;:!?。，、！？](?!\d)")


def find_phrases(
    text: str, words: Sequence[Word], index: Index, taken: Collection[int]
) -> Iterator[tuple[range, Wording]]:
    """The leftmost, longest phrases that use none of the `taken` words."""
    keys = pack([word.key.encode(errors="replace") for word in words])
    reached, is_cased = 0, text not in (text.lower(), text.upper())
    found = index.find_by_letters(lambda trie: np.array(_find_keys(trie, *keys), int).reshape(-1, 4)).tolist()
    for first, stop, form, ending in sorted(found, key=lambda at: (at[0], -at[1], at[3])):
        if first < reached or any(word in taken for word in range(first, stop)):
            continue
        written = text[words[first].start : words[stop - 1].stop]
        twins = [index.wording(twin, ending) for twin in index.twins.get(form, [form])]
        wording = next((twin for twin in twins if twin.text.casefold() == written.casefold()), twins[0])
        if ending and not _is_plural(written, wording, index):
            continue
        is_meant = written == wording.text or _means_the_phrase(written, wording, index.language, is_cased)
        if is_meant and may_replace(text, words, range(first, stop), wording, index.language):
            reached = stop
            yield range(first, stop), wording


def _is_plural(written: str, wording: Wording, index: Index) -> bool:
    """Whether a phrase and an "s" are its plural. "Adams" is a word of its own, and "bis" is too short to tell."""
    is_regular = keys_of(written) == wording.key.split() and wording.phrase[-1].isalpha()
    is_own_word = " " not in wording.key and (len(wording.key) <= MAX_SHORT or index.surprisal(wording.key) < COMMON)
    return index.language == "en" and is_regular and (written == wording.text or not is_own_word)


def _means_the_phrase(written: str, wording: Wording, language: str, is_cased: bool) -> bool:
    """Whether words that fold to a form are its phrase. "New. York" is not "New York", nor is "will" the name.

    A title of everyday words is taken for ordinary speech, unless the model gave it a capital or has none to give.
    """
    key, has_pause = wording.key, _PAUSE.search(wording.text + wording.spoken)
    has_initials = any(len(word) == 1 and word.isascii() for word in key.split())
    if _PAUSE.search(written) and not (has_pause or has_initials):
        return False
    if wording.is_given:
        return True
    if " " in key and key == wording.own_key and all(is_ordinary(word, language) for word in key.split()):
        return written[1:] != written[1:].lower() if is_cased else not has_function_word(key, language)
    return not is_ordinary(key, language)


@kernel
def _find_keys(trie: Trie, text: np.ndarray, edges: np.ndarray) -> list[tuple[int, int, int, int]]:
    """Every (first word, stop word, key, ending). A word that starts with an apostrophe ends the one before."""
    found = [(0, 0, 0, 0) for _ in range(0)]
    for first in range(len(edges) - 1):
        node = stem = ROOT
        for word in range(first, len(edges) - 1):
            if word > first and text[edges[word]] != APOSTROPHE:
                node = step(trie, node, SPACE)
            for byte in text[edges[word] : edges[word + 1]]:
                stem, node = node, step(trie, node, byte) if node != NONE else NONE
            for ending, last in ((NO_ENDING, node), (PLURAL, stem if text[edges[word + 1] - 1] == _S else NONE)):
                end = step(trie, last, SPACE) if last != NONE else NONE
                if end != NONE and trie.key[end] != NONE:
                    found.append((first, word + 1, trie.key[end] + 0, ending + 0))
            if node == NONE:
                break
    return found
