"""Writes the phrases of a transcript as the user spelled them."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from earmark.phrases.folding import Word
from earmark.phrases.rarity import is_ordinary
from earmark.search.index import Index
from earmark.search.kernels import kernel
from earmark.search.trie import APOSTROPHE, NONE, ROOT, SPACE, Trie, pack, step
from earmark.transcript import Match

_PAUSE = re.compile(r"[.,;:!?。，、！？](?!\d)")
_EDGES = re.compile(r"([^\w#&+@%$]*).*?([^\w#&+@%$]*)", re.DOTALL)


class Found(NamedTuple):
    """Words `first:stop` of a text are a phrase, which takes the place of characters `start:end`."""

    phrase: str
    first: int
    stop: int
    start: int
    end: int


class Part(NamedTuple):
    """A stretch between spaces, or a whole phrase, before and after respelling. It has words `first:stop`."""

    old: str
    new: str
    first: int
    stop: int


class Respelled(NamedTuple):
    original: str
    words: list[Word]
    found: list[Found]
    matches: list[Match]  # one for each phrase found, without times

    @property
    def text(self) -> str:
        return _rewrite(self.original, self.found, 0, len(self.original))

    def parts(self) -> Iterator[Part]:
        solid = list(self.original)
        for found in self.found:
            solid[found.start : found.end] = "_" * (found.end - found.start)
        word_starts, found_starts = [word.start for word in self.words], [found.start for found in self.found]
        for part in re.finditer(r"\S+", "".join(solid)):
            start, end = part.span()
            inside = self.found[bisect_left(found_starts, start) : bisect_left(found_starts, end)]
            stop = max(bisect_left(word_starts, end), 1)
            first = min(bisect_left(word_starts, start), stop - 1)  # punctuation alone goes with the word before
            yield Part(self.original[start:end], _rewrite(self.original, inside, start, end), first, stop)


def find_phrases(text: str, words: list[Word], index: Index, edited: Collection[int] = ()) -> list[Found]:
    """The leftmost, longest phrases. `edited` holds the first words of those that the search itself wrote."""
    found: list[Found] = []
    for first, stop, form in _occurrences(words, index):
        if found and first < found[-1].stop:
            continue
        start, end = words[first].start, words[stop - 1].stop
        forms = index.twins.get(form, [form])
        form = next((twin for twin in forms if index.text(twin).casefold() == text[start:end].casefold()), form)
        phrase, key = index.text(form), index.keys[form]
        if first not in edited and text[start:end] != phrase:
            if _PAUSE.search(text, start, end) and not _PAUSE.search(phrase + index.forms[form]) and not _initials(key):
                continue  # "New. York" is not "New York"
            if is_ordinary(key, index.language) and index.forms[form] not in _sounds_like(index, form):
                continue
        # Punctuation at a phrase's ends, as in "Inc." or ".NET", is not written twice.
        opening, closing = _EDGES.fullmatch(phrase).groups()  # type: ignore[union-attr]
        start -= len(opening) * text.endswith(opening, found[-1].end if found else 0, start)
        found.append(Found(phrase, first, stop, start, end + len(closing) * text.startswith(closing, end)))
    return found


def _rewrite(text: str, found: list[Found], position: int, stop: int) -> str:
    parts = []
    for phrase, _, _, start, end in found:
        parts += [text[position:start], phrase]
        position = end
    return "".join([*parts, text[position:stop]])


def _initials(key: str) -> bool:
    return any(len(word) == 1 and word.isascii() for word in key.split())


def _sounds_like(index: Index, form: int) -> Collection[str]:
    details = index.details.get(int(index.owners[form]))
    return details.sounds_like if details else ()


def _occurrences(words: list[Word], index: Index) -> Iterator[tuple[int, int, int]]:
    keys = [word.key.encode(errors="replace") for word in words]
    return iter(sorted(_find_keys(index.trie, *pack(keys)), key=lambda found: (found[0], -found[1])))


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
