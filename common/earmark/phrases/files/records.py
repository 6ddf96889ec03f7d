"""What every format is read into, and how that becomes entries."""

import math
import re
import statistics
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from earmark.errors import EarmarkError, EarmarkWarning
from earmark.phrases.fields import OF_ANY_TABLE, Fields, foreign_weight, plain
from earmark.phrases.phrase import Phrase, joined, tidy

MAX_LIKELY_WEIGHT = 100  # in a table that does not call its entries phrases or terms
# Google's stand-ins for any number, date or street, and for a class of the user's own.
_CLASS_TOKEN = re.compile(
    r"(?<!\S)\$(\{[a-z][\w/-]*\}|OOV_CLASS_\w+|ADDRESSNUM|DAY|FULLPHONENUM|MONEY|MONTH|OPERAND|ORDINAL|PERCENT|POSTALCODE|STREET"
    r"|TIME|YEAR)(?!\w)"
)


class Record(NamedTuple):
    place: str  # for errors: "line 3" or "entry 3"
    phrase: Any
    weight: Any = None
    boost: Any = None  # another tool's weight, on that tool's scale
    sounds_like: Any = None
    replaces: Any = None


def from_mapping(place: str, entry: Mapping[str, Any], fields: Fields) -> Record:
    """A text with several `sounds_like` or `replaces` has "|" between them."""
    phrase, weight, boost = (entry.get(name) if name else None for name in fields[:3])
    if weight and fields.phrase and fields.weight and plain(fields.phrase) in OF_ANY_TABLE:
        with at(place):
            if (_number("weight", weight) or 0) > MAX_LIKELY_WEIGHT:
                raise foreign_weight(fields.phrase, fields.weight)
    sounds_like, replaces = (
        joined(_split(entry.get(name)) for name in names) or None for names in (fields.sounds_like, fields.replaces)
    )
    return Record(place, phrase, weight, boost, sounds_like, replaces)


@contextmanager
def at(place: str) -> Iterator[None]:
    """In the meantime, errors name a place."""
    try:
        yield
    except EarmarkError as error:
        raise EarmarkError(f"{place}: {error}") from error


def to_entries(records: Iterable[Record]) -> Iterator[str | Phrase]:
    """Boosts are divided by their median, so that a typical one counts as weight 1."""
    held: list[tuple[Phrase, float | None]] = []
    for record in records:
        try:  # and not `at`, which would make a generator for each entry of a long list
            entry, boost = _entry(record), _number("boost", record.boost)
        except EarmarkError as error:
            raise EarmarkError(f"{record.place}: {error}") from error
        if entry is None:
            continue
        if boost is None and not held:
            yield entry
        else:
            held.append((entry if isinstance(entry, Phrase) else Phrase(entry), boost))
    median = statistics.median([boost for _, boost in held if boost] or [1.0])
    for phrase, boost in held:
        yield phrase if boost is None else replace(phrase, weight=phrase.weight * boost / median)


def _entry(record: Record) -> str | Phrase | None:
    """None for a blank, and for a pattern that earmark has no way to match."""
    _, text, weight, _, sounds_like, replaces = record
    if isinstance(text, str) and "$" in text and _CLASS_TOKEN.search(text):
        warnings.warn(f'"{text}" is left out, as it has a class token: list its words', EarmarkWarning, stacklevel=1)
        return None
    if weight is None and sounds_like is None and replaces is None and isinstance(text, str | None):
        return tidy(text or "") or None
    weight = _number("weight", weight)
    return Phrase("" if text is None else text, 1.0 if weight is None else weight, sounds_like or (), replaces or ())


def _split(value: Any) -> Any:
    return value.split("|") if isinstance(value, str) and value else value or None


def _number(name: str, value: Any) -> float | None:
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2},\d{3}", value.strip()):
        raise EarmarkError(f'{name} "{value}" could be a decimal or thousands: write it without the comma')
    try:
        number = float(value.replace(",", "."))
    except (ValueError, AttributeError):
        raise EarmarkError(f'{name} "{str(value)[:40]}" is not a number') from None
    if not 0 <= number < math.inf:
        raise EarmarkError(f'{name} "{value}" must be a number from 0 up')
    return number
