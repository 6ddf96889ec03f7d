"""What every format is read into, and the names that formats give to its fields."""

import math
import re
import statistics
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from earmark.errors import EarmarkError
from earmark.phrases.phrase import Phrase, tidy

# The earlier name wins where a file has several.
NAMES = {
    "phrase": ["phrase", "term", "keyword", "hotword", "word", "content", "value", "name", "text", "vocabulary"],
    "weight": ["weight"],
    "boost": ["boost"],
    "sounds_like": ["soundslike", "pronunciation", "spokenform"],
    "replaces": ["replace"],
}


class Record(NamedTuple):
    place: str  # for errors: "line 3" or "entry 3"
    phrase: Any
    weight: Any = None
    boost: Any = None  # another tool's weight, on that tool's scale
    sounds_like: Any = None
    replaces: Any = None


def find_fields(names: Iterable[str]) -> dict[str, str]:
    """Which of a header's names holds each field, whatever its case, spacing or number."""
    plain = {re.sub(r"[\W_]|s$", "", name.strip().lower()): name for name in names}
    found = {field: next((plain[name] for name in known if name in plain), None) for field, known in NAMES.items()}
    return {field: name for field, name in found.items() if name is not None}


def from_mapping(place: str, entry: Mapping[str, Any], fields: Mapping[str, str]) -> Record:
    return Record(place, **{field: entry.get(name) for field, name in fields.items()})


def to_entries(records: Iterable[Record]) -> Iterator[str | Phrase]:
    """Boosts are divided by their median, so that a typical one counts as weight 1."""
    held: list[tuple[Phrase, float | None]] = []
    for record in records:
        try:
            entry, boost = _entry(record), _number("boost", record.boost)
        except EarmarkError as error:
            raise EarmarkError(f"{record.place}: {error}") from error
        if boost is None and not held:
            yield entry
        else:
            held.append((entry if isinstance(entry, Phrase) else Phrase(entry), boost))
    median = statistics.median([boost for _, boost in held if boost] or [1.0])
    for phrase, boost in held:
        yield phrase if boost is None else replace(phrase, weight=phrase.weight * boost / median)


def _entry(record: Record) -> str | Phrase:
    _, text, weight, _, sounds_like, replaces = record
    is_bare = weight is None and sounds_like is None and replaces is None
    if is_bare and isinstance(text, str) and (tidied := tidy(text)):
        return tidied
    weight = _number("weight", weight)
    return Phrase(text, 1.0 if weight is None else weight, _texts(sounds_like), _texts(replaces))


def _texts(value: Any) -> Any:
    return value.split("|") if isinstance(value, str) else value or ()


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
