"""What a model wrote with no list: the text that a list may only edit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import regex
from rapidfuzz.distance import LCSseq

from earmark.phrases.endings import ending_of
from earmark.phrases.folding import POSSESSIVE, Word, find_words, join_keys, split_possessives
from earmark.phrases.rarity import frequencies, surprisal
from earmark.phrases.sounds import pronounce
from earmark.search.lexicon.trie import pack
from earmark.search.lexicon.vocabulary import SPECIAL, Reading, Vocabulary

if TYPE_CHECKING:
    from earmark.search.evidence import Evidence

MAX_RARITY = 19.0  # nats. Past the end of the frequency table, a longer word is no more likely to be a mistake.
UNPLACED = -1
_SENTENCE_START = regex.compile(rf"(?r)(?:^|[.!?…])[\s\"'“”‘’«»()¿¡]*(?:(?:{SPECIAL.pattern})\s*)*")  # matched backward


@dataclass(eq=False)
class Draft:
    """One hypothesis. Its words are those that its tokens write, and `first:stop` is always a run of them.

    A sum over a run of words is a difference of the running totals kept here.
    """

    text: str  # as the toolkit shows the tokens
    tokens: list[int]
    vocabulary: Vocabulary
    evidence: Sequence["Evidence"] = ()  # every part of the model that can be asked about it
    row: int = 0  # its utterance, in the evidence's batch
    prompt: Sequence[int] = ()  # the tokens that a decoder had before these
    steered: bool = False  # by shallow fusion, which takes the place of correction
    language: str | None = None  # if the model tells it
    times: np.ndarray | None = None  # (tokens, 2) seconds

    @classmethod
    def of(cls, tokens: list[int], vocabulary: Vocabulary, *args: Any, **fields: Any) -> "Draft":
        """For a caller that has no text of the toolkit's yet."""
        return cls(vocabulary.text(tokens), tokens, vocabulary, *args, **fields)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def ordinary_tokens(self) -> list[int]:
        return [token for token in self.tokens if not self.vocabulary.special[token]]

    @cached_property
    def reading(self) -> Reading:
        return self.vocabulary.read(self.tokens)

    @cached_property
    def keys(self) -> list[str]:
        """Each word, folded."""
        return [word.key for word in self.reading.words]

    @cached_property
    def shown_words(self) -> list[Word]:
        """The words of `text`."""
        return self.reading.words if self.text == self.reading.text else words_of(self.text)

    @cached_property
    def places(self) -> np.ndarray:
        """Each word's number among `shown_words`. A speech LLM also writes words that its text leaves out."""
        return place_words(self.keys, [word.key for word in self.shown_words])

    @cached_property
    def is_whole(self) -> np.ndarray:
        """Whether each word is one by itself, and not the "'s" of the one before."""
        return np.array([key != POSSESSIVE for key in self.keys], bool)

    @cached_property
    def endings(self) -> np.ndarray:
        return np.array([*map(ending_of, self.keys)], np.int64)

    @cached_property
    def capitals(self) -> list[int]:
        """For each word, 1 if it has a capital that no sentence start explains, -1 if it has none, and else 0.

        All are 0 for a model that writes in one case.
        """
        text = self.reading.text
        if text in (text.lower(), text.upper()):
            return [0] * len(self)
        return [_capital(text, word) for word in self.reading.words]

    @cached_property
    def total_words(self) -> np.ndarray:
        return running_total(self.is_whole)

    @cached_property
    def total_characters(self) -> np.ndarray:
        return running_total([len(key) for key in self.keys])

    @cached_property
    def sounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The sounds of all the words, and where those of each begin."""
        return pack([*map(_sounds_of, self.keys)])

    def total_rarity(self, language: str) -> np.ndarray:
        if language not in self._total_rarities:
            table = frequencies(language)
            rarities = np.minimum([surprisal(key, table) for key in self.keys], MAX_RARITY)
            self._total_rarities[language] = running_total(rarities * self.is_whole)
        return self._total_rarities[language]

    def key(self, first: int, stop: int) -> str:
        return self.keys[first] if stop == first + 1 else join_keys(self.keys[first:stop])

    def written(self, first: int, stop: int) -> str:
        return self.reading.text[self.reading.words[first].start : self.reading.words[stop - 1].stop]

    def is_editable(self, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """Whether each run starts at a word, is all in the text, and has no special token, such as a time, inside."""
        unplaced, special = self._obstacles
        no_special = special[self.reading.stops[stop - 1]] == special[self.reading.firsts[first]]
        return self.is_whole[first] & (unplaced[stop] == unplaced[first]) & no_special

    def token_range(self, first: int, stop: int) -> range:
        """With a token before them that is only their space, as a phrase's own first token may have that in it."""
        start = int(self.reading.firsts[first])
        before = self.tokens[start - 1]
        has_own_space = start and self.vocabulary.written[before] == b" " and not self.vocabulary.special[before]
        is_spaced = self.vocabulary.written[self.tokens[start]].startswith(b" ")
        return range(start - bool(has_own_space and not is_spaced), self.reading.stops[stop - 1])

    def in_place_of(self, first: int, stop: int, spelling: str) -> str:
        """What the tokens of a run must write to have a spelling for its words: they may hold spaces and marks too."""
        text, words, offsets = self.reading.text, self.reading.words, self.reading.offsets
        tokens = self.token_range(first, stop)
        before = text[offsets[tokens.start] : words[first].start]
        after = text[words[stop - 1].stop : offsets[tokens.stop]]
        return before + spelling + after

    @cached_property
    def _obstacles(self) -> tuple[np.ndarray, np.ndarray]:
        """Running totals of the words that the text lacks, and of the special tokens."""
        special = [self.vocabulary.special[token] for token in self.tokens]
        return running_total(self.places == UNPLACED), running_total(special)

    @cached_property
    def _total_rarities(self) -> dict[str, np.ndarray]:
        return {}


def words_of(text: str) -> list[Word]:
    """As a draft counts them: a special token is no word, and "'s" is one."""
    return split_possessives(find_words(SPECIAL.sub(lambda token: " " * len(token.group()), text)))


def starts_sentence(text: str, position: int) -> bool:
    return bool(_SENTENCE_START.match(text, endpos=position))


def _capital(text: str, word: Word) -> int:
    written = text[word.start : word.stop]
    if written.islower():
        return -1
    is_explained = word.key.partition("'")[0] == "i" or (written.istitle() and starts_sentence(text, word.start))
    return int(written != written.lower() and not is_explained)


def place_words(keys: Sequence[str], among: Sequence[str]) -> np.ndarray:
    """For each word, the number of the same word in another rendering of the same speech, or UNPLACED."""
    if keys == among:
        return np.arange(len(keys))
    places = np.full(len(keys), UNPLACED)
    for block in LCSseq.editops(keys, among).as_matching_blocks():
        places[block.a : block.a + block.size] = range(block.b, block.b + block.size)
    return places


def running_total(values: np.ndarray | Sequence[float]) -> np.ndarray:
    totals = np.zeros(len(values) + 1)
    np.add.accumulate(values, out=totals[1:], dtype=float)
    return totals


@lru_cache(maxsize=20_000)
def _sounds_of(word: str) -> bytes:
    return pronounce([word])[0]
