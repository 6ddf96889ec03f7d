"""A list of phrases without duplicates, which keeps what the search compiles from it."""

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from earmark.errors import EarmarkError
from earmark.phrases.files import read_phrases
from earmark.phrases.phrase import MAX_PHRASE_LENGTH, Phrase, tidy

MAX_PHRASES = 5_000_000
MIN_BASE = 200  # entries. A shorter list compiles anew faster than it is searched in two parts.

Entry: TypeAlias = "str | Phrase | Mapping[str, Any]"
Phrases: TypeAlias = "PhraseList | Iterable[Entry] | Entry | os.PathLike[str] | None"


class Growth(NamedTuple):
    """How a list came of a longer one, whose compiled form it can build on."""

    base: "PhraseList"
    numbers: list[int]  # of the entries that are new or changed


class PhraseList:
    """An immutable list. Build it once and pass it to many calls: it is compiled on first use.

    Entries that differ only in case merge and keep the highest weight.
    """

    growth: Growth | None = None

    def __init__(self, phrases: Phrases = None) -> None:
        entries = list(islice(_entries(phrases), MAX_PHRASES + 1))
        _check_size(len(entries))
        # Bare strings stay strings, which keeps a million of them small.
        kept: list[Any] = entries if _are_ready(entries) else _merged(entries)
        self.details: dict[int, Phrase] = (
            {} if kept is entries else {i: e for i, e in enumerate(kept) if not isinstance(e, str)}
        )
        self.texts: list[str] = [*map(_text, kept)] if self.details else kept
        self.compiled: dict[Hashable, Any] = {}

    @classmethod
    def of(cls, phrases: Phrases) -> "PhraseList":
        """Anything that `phrases=` takes, as a list. A `PhraseList` is returned as it is."""
        return phrases if isinstance(phrases, cls) else cls(phrases)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], format: str | None = None) -> "PhraseList":
        """Read a list file. By default its suffix tells the format."""
        return cls(read_phrases(Path(path), format))

    @property
    def shown(self) -> "PhraseList":
        """What a prompt or an adapter gets. The search takes the whole list, since its size is evidence."""
        return vars(self).get("_shortlist", self)

    def shortlisted(self, numbers: Iterable[int]) -> "PhraseList":
        """The same list, of which only these entries are `shown`."""
        narrowed = object.__new__(PhraseList)
        vars(narrowed).update(vars(self), _shortlist=PhraseList([self.details.get(i, self.texts[i]) for i in numbers]))
        return narrowed

    def entries(self) -> Iterator[str | Phrase]:
        """Each entry in the form in which it was given."""
        return (self.details.get(i, text) for i, text in enumerate(self.texts))

    def to_json(self) -> list[str | dict[str, Any]]:
        """The entries as a manifest's `phrases` has them."""
        return [entry if isinstance(entry, str) else entry.to_dict() for entry in self.entries()]

    def __add__(self, other: Phrases) -> "PhraseList":
        added = PhraseList.of(other)
        if not (self and added):
            return added or self
        if added.compiled.get("sum", (None,))[0] is not self:  # a list that is reused is not compiled again
            is_few = len(self) >= MIN_BASE and len(added) < len(self)
            total = self._grown(added) if is_few else PhraseList([*self.entries(), *added.entries()])
            added.compiled["sum"] = self, total
        return added.compiled["sum"][1]

    def _grown(self, added: "PhraseList") -> "PhraseList":
        """The sum, without merging this list's own entries again."""
        if "numbers" not in self.compiled:
            self.compiled["numbers"] = {text.casefold(): number for number, text in enumerate(self.texts)}
        grown, numbers = PhraseList(), []
        grown.texts, grown.details = list(self.texts), dict(self.details)
        for entry in added.entries():
            number = self.compiled["numbers"].get(_text(entry).casefold(), len(grown))
            if number < len(self):
                entry = _merge(self.details.get(number, self.texts[number]), entry)
                if _phrase(entry) == self[number]:
                    continue
            grown.texts[number : number + 1] = [_text(entry)]
            grown.details.update({} if isinstance(entry, str) else {number: entry})
            numbers.append(number)
        _check_size(len(grown))
        grown.growth = Growth(self, numbers)
        return grown if numbers else self

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Phrase]:
        return map(_phrase, self.entries())

    def __getitem__(self, index: int) -> Phrase:
        return self.details.get(range(len(self))[index]) or Phrase(self.texts[index])

    def __repr__(self) -> str:
        return f"PhraseList({len(self)} phrases)"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "compiled": {}, "growth": None}


def _check_size(count: int) -> None:
    if count > MAX_PHRASES:
        raise EarmarkError(f"a list has at most {MAX_PHRASES:,} phrases")


def _text(entry: str | Phrase) -> str:
    return entry if isinstance(entry, str) else entry.text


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
    if not isinstance(phrases, Iterable) or isinstance(phrases, bytes):
        raise EarmarkError(f"phrases must be a list, not {phrases!r}")
    return phrases


def _are_ready(entries: list[Any]) -> bool:
    """Whether they are all tidy strings and distinct, checked at once: a new list for each call must be cheap."""
    try:
        lines = "\n".join(entries)
    except TypeError:
        return False
    spaced = f" {lines} ".replace("\n", " ")
    if not (spaced.isascii() and spaced.isprintable()) or "  " in spaced or max(map(len, entries)) > MAX_PHRASE_LENGTH:
        return False
    if lines.count("\n") >= len(entries):
        return False
    lower = lines.lower()
    return len(set(entries if lower == lines else lower.split("\n"))) == len(entries)


def _merged(entries: list[Any]) -> list[Any]:
    merged: dict[str, str | Phrase] = {}
    for given in entries:
        entry = tidy(given) if isinstance(given, str) else _phrase(given)
        key = _text(entry).casefold()
        if key:
            merged[key] = _merge(merged[key], entry) if key in merged else entry
    return [entry for entry in merged.values() if isinstance(entry, str) or entry.weight]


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
    sounds_like = sorted({*pair[0].sounds_like, *pair[1].sounds_like})
    return Phrase(kept.text, kept.weight, sounds_like, sorted({*pair[0].replaces, *pair[1].replaces}))
