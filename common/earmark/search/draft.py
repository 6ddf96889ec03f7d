"""The words that a model wrote without the list, and the edits that might replace runs of them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from earmark.phrases.folding import POSSESSIVE, join_keys
from earmark.phrases.sounds import pronounce
from earmark.search.index import Index
from earmark.search.trie import pack
from earmark.search.vocabulary import Reading

RAREST = 19.0  # nats. Past the end of the frequency table, a longer word is no more likely to be a mistake.
EXTRA_WORDS = 2  # a phrase may have been heard as this many more words than it has


class Candidates(NamedTuple):
    """Each would replace words `first:stop` with a form of the index."""

    first: np.ndarray
    stop: np.ndarray
    form: np.ndarray

    def only(self, chosen: np.ndarray) -> "Candidates":
        return Candidates(self.first[chosen], self.stop[chosen], self.form[chosen])


class Edit(NamedTuple):
    """A candidate that was weighed. It is made only if its gain, in nats, is positive."""

    first: int
    stop: int
    form: int
    gain: float


class Draft:
    """Sums over a run of words are differences of the running totals kept here."""

    def __init__(self, reading: Reading, index: Index) -> None:
        self.reading, self.index = reading, index
        self.keys = [word.key for word in reading.words]
        self.whole = np.array([key != POSSESSIVE for key in self.keys], bool)
        rarities = [min(index.surprisal(key), RAREST) if key != POSSESSIVE else 0.0 for key in self.keys]
        self.total_rarity, self.total_words = running_total(rarities), running_total(self.whole)
        self.total_characters = running_total([len(key) for key in self.keys])
        self.sounds, self.sound_edges = pack([*map(_sounds_of, self.keys)])
        self.max_words = index.max_words + EXTRA_WORDS

    def __len__(self) -> int:
        return len(self.keys)

    def key(self, first: int, stop: int) -> str:
        return self.keys[first] if stop == first + 1 else join_keys(self.keys[first:stop])

    def text(self, first: int, stop: int) -> str:
        return self.reading.text[self.reading.words[first].start : self.reading.words[stop - 1].stop]

    def tokens_around(self, first: int, stop: int) -> tuple[int, int, str, str]:
        """The range of tokens that write some words, and what else they write before and after them."""
        text, words, offsets, firsts, stops = self.reading
        start, end = int(firsts[first]), int(stops[stop - 1])
        return start, end, text[offsets[start] : words[first].start], text[words[stop - 1].stop : offsets[end]]


@lru_cache(maxsize=20_000)
def _sounds_of(word: str) -> bytes:
    return pronounce([word])[0]


def running_total(values: np.ndarray | list[float]) -> np.ndarray:
    totals = np.zeros(len(values) + 1)
    np.add.accumulate(values, out=totals[1:], dtype=float)
    return totals
