"""A list of phrases without duplicates, which keeps what the search compiles from it."""

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from earmark.errors import EarmarkError
from earmark.phrases.files import read_phrases
from earmark.phrases.phrase import Phrase, tidy

Entry: TypeAlias = "str | Phrase | Mapping[str, Any]"
Phrases: TypeAlias = "PhraseList | Iterable[Entry] | Entry | os.PathLike[str] | None"


class PhraseList:
    """An immutable list. Build it once and pass it to many calls: it is compiled on first use.

    Entries that differ only in case merge and keep the highest weight.
    """

    def __init__(self, phrases: Phrases = None) -> None:
        merged: dict[str, str | Phrase] = {}  # bare strings stay strings, which keeps a million of them small
        for given in _entries(phrases):
            entry = tidy(given) if isinstance(given, str) else _phrase(given)
            key = (entry if isinstance(entry, str) else entry.text).casefold()
            if key:
                merged[key] = _merge(merged[key], entry) if key in merged else entry
        kept = [entry for entry in merged.values() if isinstance(entry, str) or entry.weight]
        self.texts = [entry if isinstance(entry, str) else entry.text for entry in kept]
        self.details = {i: entry for i, entry in enumerate(kept) if not isinstance(entry, str)}
        self.compiled: dict[Hashable, Any] = {}

    @classmethod
    def of(cls, phrases: Phrases) -> "PhraseList":
        """Anything that `phrases=` takes, as a list. A `PhraseList` is returned as it is."""
        return phrases if isinstance(phrases, cls) else cls(phrases)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "PhraseList":
        return cls(Path(path))

    def entries(self) -> Iterator[str | Phrase]:
        """Each entry in the form in which it was given."""
        return (self.details.get(i, text) for i, text in enumerate(self.texts))

    def __add__(self, other: Phrases) -> "PhraseList":
        added = PhraseList.of(other)
        return PhraseList([*self.entries(), *added.entries()]) if self and added else added or self

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Phrase]:
        return map(_phrase, self.entries())

    def __getitem__(self, index: int) -> Phrase:
        return self.details.get(range(len(self))[index]) or Phrase(self.texts[index])

    def __repr__(self) -> str:
        return f"PhraseList({len(self)} phrases)"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "compiled": {}}


def _entries(phrases: Phrases) -> Iterable[Entry]:
    if phrases is None:
        return ()
    if isinstance(phrases, PhraseList):
        return phrases.entries()
    if isinstance(phrases, os.PathLike):
        return read_phrases(Path(phrases))
    if isinstance(phrases, str) and Path(phrases).suffix and os.path.isfile(phrases):  # noqa: PTH113 (never raises)
        raise EarmarkError(f'"{phrases}" names a file: pass it as a pathlib.Path, or in a list if it is a phrase')
    if isinstance(phrases, str | Phrase | Mapping):
        return [phrases]
    if not isinstance(phrases, Iterable):
        raise EarmarkError(f"phrases must be a list, not {phrases!r}")
    return phrases


def _phrase(entry: Entry) -> Phrase:
    if isinstance(entry, Phrase):
        return entry
    return Phrase.from_dict(entry) if isinstance(entry, Mapping) else Phrase(entry)


def _merge(first: str | Phrase, second: str | Phrase) -> str | Phrase:
    """The heavier entry's spelling, and on a tie the one with capitals, whichever came first."""
    if first == second:
        return first
    pair = [_phrase(first), _phrase(second)]
    kept = min(pair, key=lambda phrase: (-phrase.weight, phrase.text))
    return Phrase(kept.text, kept.weight, sorted({*pair[0].sounds_like, *pair[1].sounds_like}))
