"""What each of a model's tokens writes, whichever tokenizer it has."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np

from earmark.phrases.folding import Word, find_words, fold_characters, split_possessives
from earmark.search.lexicon.trie import Trie, build_trie, pack

SPECIAL = re.compile(r"<[^<>\s]+>|\[[A-Z]+\]")  # <blank>, <sos/eos>, <|en|>, [PAD]
_BYTE = re.compile(r"<0x([0-9A-F]{2})>")  # SentencePiece's byte fallback
_SPACES = re.compile(b"  +")
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
# Byte-level BPE shows a printable byte as itself, and the others as the characters from 256 on.
_SHOWN_BYTES = dict(enumerate((byte for byte in range(256) if byte not in _PRINTABLE), 256))
# The first bytes of a Chinese, Japanese or Thai character, where a token holds only a part of one.
_UNSPACED_START = re.compile(rb"[\xe3-\xe9][\x80-\xbf]?$|\xe0[\xb8-\xbb]$")


class Reading(NamedTuple):
    """A sequence of tokens as text and words."""

    text: str
    words: list[Word]
    offsets: np.ndarray  # (tokens + 1,) where each token starts in the text
    firsts: np.ndarray  # (words,) each word's first token
    stops: np.ndarray  # (words,) and the token after its last


class Folds(NamedTuple):
    """The distinct folded forms of the tokens. Form `i` is `text[edges[i]:edges[i + 1]]`, and key `i` of the trie."""

    trie: Trie
    text: np.ndarray
    edges: np.ndarray
    of_token: np.ndarray  # (vocab,)
    opens: np.ndarray  # (vocab,) 1.0 where a token starts with a boundary
    with_inner_space: np.ndarray  # the forms that have a boundary after their first byte


class Vocabulary:
    """Reads characters, SentencePiece, WordPiece and byte-level BPE. A special token is a word boundary."""

    def __init__(self, tokens: Sequence[str]) -> None:
        byte_level = "Ġ" in tokens and "Ċ" in tokens
        word_piece = sum(token.startswith("##") for token in tokens) > len(tokens) / 20
        self.special = [bool(SPECIAL.fullmatch(token)) and not _BYTE.fullmatch(token) for token in tokens]
        self.written = [
            b" " if special else _written(token, byte_level, word_piece)
            for token, special in zip(tokens, self.special, strict=True)
        ]
        for i, token in enumerate(tokens):
            self.special[i] &= token != "<space>"
        self._joined: dict[int, np.ndarray] = {}

    @staticmethod
    def of(tokens: Sequence[str]) -> "Vocabulary":
        """The same object for the same tokens, so that what was compiled for them is reused."""
        return _shared(tuple(tokens))

    def __len__(self) -> int:
        return len(self.written)

    @cached_property
    def folded(self) -> list[bytes]:
        """Each token in the trie's alphabet: the UTF-8 bytes of folded text."""
        return [_fold(written) for written in self.written]

    @cached_property
    def folds(self) -> Folds:
        numbers: dict[bytes, int] = {}
        of_token = [numbers.setdefault(_SPACES.sub(b" ", folded), len(numbers)) for folded in self.folded]
        opens = np.array([folded.startswith(b" ") for folded in self.folded], np.float32)
        with_inner_space = np.array([number for form, number in numbers.items() if b" " in form[1:]], np.int32)
        return Folds(build_trie(list(numbers)), *pack(list(numbers)), np.array(of_token), opens, with_inner_space)

    @cached_property
    def alphabet(self) -> frozenset[str] | None:
        """The folded characters that the model can write, or None if it has a token for every byte."""
        if len({written for written in self.written if len(written) == 1}) == 256:
            return None
        return frozenset(b"".join(self.folded).decode(errors="ignore"))

    @cached_property
    def spellings(self) -> tuple[Trie, np.ndarray]:
        """The distinct letters of tokens, and which of them each token has: -1 for one without letters."""
        numbers: dict[bytes, int] = {b"": -1}
        of_token = [numbers.setdefault(folded.replace(b" ", b""), len(numbers) - 1) for folded in self.folded]
        return build_trie(list(numbers)[1:]), np.array(of_token)

    def joined(self, blank: int) -> np.ndarray:
        """For each token, the one with its letters and no boundary: the blank if it has none, or else -1."""
        if blank not in self._joined:
            numbers = {**{folded: i for i, folded in reversed(list(enumerate(self.folded)))}, b"": blank}
            others = [numbers.get(folded.replace(b" ", b""), -1) for folded in self.folded]
            self._joined[blank] = np.array([other if b" " in self.folded[i] else i for i, other in enumerate(others)])
        return self._joined[blank]

    def text(self, tokens: Sequence[int]) -> str:
        """What tokens write, with a space for each special one."""
        return b"".join([self.written[token] for token in tokens]).decode(errors="surrogateescape")

    def read(self, tokens: Sequence[int]) -> Reading:
        pieces = [self.written[token] for token in tokens]
        data = b"".join(pieces)
        text = data.decode(errors="surrogateescape")
        offsets = ends = np.array([0, *accumulate(map(len, pieces))])
        if len(text) < len(data):  # a token that starts inside a character belongs to that character
            starts = [0, *accumulate(len(character.encode(errors="surrogateescape")) for character in text)]
            offsets, ends = np.searchsorted(starts, ends, "right") - 1, np.searchsorted(starts, ends)
        words = split_possessives(find_words(text))
        firsts = np.searchsorted(ends, [word.start for word in words], "right") - 1
        return Reading(text, words, offsets, firsts, np.searchsorted(offsets, [word.stop for word in words]))

    def spell(self, text: str) -> list[int] | None:
        """The fewest tokens that write `text`, apart from case and accents, or None if the model cannot."""
        target = _comparable(text.encode(errors="surrogateescape"))
        best: dict[int, list[int]] = {0: []}
        for stop in range(1, len(target) + 1):
            for start in range(max(0, stop - self.spellings[0].depth - 1), stop):
                token = self._token_of.get(target[start:stop]) if start in best else None
                if token is not None and (stop not in best or len(best[start]) + 1 < len(best[stop])):
                    best[stop] = [*best[start], token]
        return best.get(len(target))

    def spell_as_trained(self, text: str, tokenize: Callable[[str], list[int]]) -> list[int] | None:
        """By a model's own tokenizer, held to writing the very letters and boundaries of the text.

        Many tokenizers put a space before every text, and an unknown token for a capital or an accent that they lack.
        """
        wanted = _comparable(text.encode(errors="surrogateescape"))
        casings = [text, text.lower(), text.upper(), wanted.decode(errors="ignore")]
        for variant in dict.fromkeys(spaced for casing in casings for spaced in (casing.strip(), casing)):
            tokens = tokenize(variant)
            if _comparable(b"".join(self.written[token] for token in tokens)) == wanted:
                return tokens
        return self.spell(text)

    @cached_property
    def _token_of(self) -> dict[bytes, int]:
        """Among tokens that compare alike, the one that is already folded."""
        comparable = [_comparable(written) for written in self.written]
        order = sorted(range(len(self)), key=lambda i: (comparable[i] == self.written[i], -i))
        return {comparable[i]: i for i in order if not self.special[i]}


_shared = lru_cache(maxsize=8)(Vocabulary)


def _written(token: str, byte_level: bool, word_piece: bool) -> bytes:
    if byte := _BYTE.fullmatch(token):
        return bytes.fromhex(byte.group(1))
    if byte_level:
        return token.translate(_SHOWN_BYTES).encode("latin-1", errors="replace")
    if word_piece:
        return (token[2:] if token.startswith("##") else f" {token}").encode()
    return token.replace("▁", " ").encode()


def _fold(written: bytes) -> bytes:
    if written.isascii():
        return fold_characters(written.decode()).encode()
    marked = _UNSPACED_START.sub(rb" \g<0>", written).decode(errors="surrogateescape")
    return b"".join(
        "".join(run).encode(errors="surrogateescape") if broken else fold_characters("".join(run)).encode()
        for broken, run in groupby(marked, key=lambda character: "\udc80" <= character <= "\udcff")
    )


def _comparable(written: bytes) -> bytes:
    """Folded letters, with spaces and punctuation as they are."""
    characters = written.decode(errors="surrogateescape")
    return "".join(fold_characters(c).strip() or c for c in characters).encode(errors="surrogateescape")
