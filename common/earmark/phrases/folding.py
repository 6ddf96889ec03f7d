"""Folded text, in which phrases, tokens and transcripts are compared.

Folding drops case and Latin accents, and turns hyphens and other punctuation into spaces. In a script that is
written without spaces, each character becomes a word of its own.
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import regex
from anyascii import anyascii

APOSTROPHES = "'’‘ʼ`´"
POSSESSIVE = "'s"
UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]")
# What has a time of its own: a run between spaces, or one unspaced character with the punctuation around it.
STRETCH = regex.compile(
    rf"(?V1)[\p{{Ps}}\p{{Pi}}]*{UNSPACED.pattern}[\p{{M}}\p{{Pe}}\p{{Pf}}\p{{Po}}]*|[\S--{UNSPACED.pattern}]+"
)
_LETTER = regex.compile(r"[\p{L}\p{N}\p{M}\p{Sc}#&+@%]")  # with the symbols that are spoken: "C#" is not "C"
_LATIN = regex.compile(r"\p{Latin}")
_DROPPED = regex.compile(r"[\p{Cf}\u0300-\u036f\ufe00-\ufe0f]")
_WORD = re.compile(r"[^\s']+(?:'[^\s']+)*")


class _Folds(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character in APOSTROPHES:
            folded = "'"
        elif _DROPPED.match(character):
            folded = ""
        elif not _LETTER.match(character):
            folded = "\n" if character == "\n" else " "
        elif _LATIN.match(character):
            folded = anyascii(character).lower()
        else:
            folded = unicodedata.normalize("NFKC", character).casefold()
        self[code] = f" {folded} " if UNSPACED.match(character) else folded
        return self[code]


_FOLDS = _Folds()


class Word(NamedTuple):
    """A folded word, and the characters of the text that it came from."""

    key: str
    start: int
    stop: int


def fold_characters(text: str) -> str:
    """Fold a piece of a text, such as a token, keeping the boundaries at its ends."""
    return text.translate(_FOLDS).replace("\n", " ")


def fold_all(lines: Sequence[str]) -> list[str]:
    """The key of each line: its folded words, joined by single spaces."""
    folded = "\n".join(lines).translate(_FOLDS).split("\n") if lines else []
    return [key if key.isalpha() else " ".join(_WORD.findall(key)) for key in folded]


def find_words(text: str) -> list[Word]:
    if text.isascii():  # which folds character for character
        return [Word(word[0], *word.span()) for word in _WORD.finditer(text.translate(_FOLDS))]
    pieces = [_FOLDS[ord(character)] for character in text]
    origins = [i for i, piece in enumerate(pieces) for _ in piece]
    words = []
    for word in _WORD.finditer("".join(pieces)):
        stop = origins[word.end() - 1] + 1
        while stop < len(text) and unicodedata.combining(text[stop]) and not pieces[stop]:
            stop += 1
        words.append(Word(word.group(), origins[word.start()], stop))
    return words


def keys_of(text: str) -> list[str]:
    return [word.key for word in find_words(text)]


def split_possessives(words: list[Word]) -> list[Word]:
    """Make "'s" a word of its own, so that a phrase can end before it."""
    parts = []
    for word in words:
        if word.key.endswith(POSSESSIVE):
            cut = word.stop - len(POSSESSIVE)
            parts += [Word(word.key.removesuffix(POSSESSIVE), word.start, cut), Word(POSSESSIVE, cut, word.stop)]
        else:
            parts.append(word)
    return parts


def join_keys(keys: Sequence[str]) -> str:
    """The key of a run of words, which undoes `split_possessives`."""
    return " ".join(keys).replace(f" {POSSESSIVE}", POSSESSIVE)
