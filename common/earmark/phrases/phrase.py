"""One entry of a list."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from earmark.checks import is_amount
from earmark.errors import EarmarkError
from earmark.phrases.fields import find_fields

MAX_PHRASE_LENGTH = 500  # characters; the longest names of drugs and institutions have about 200
MAX_FORMS = 100
MAX_WEIGHT = 1e12
TEXT_LISTS = ("sounds_like", "replaces")  # a phrase's fields
# What pasting leaves at the ends of a phrase.
INVISIBLE = " \u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u2060\u2066\u2067\u2068\u2069\ufeff\u00ad"
_BROKEN = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffd]")


def tidy(text: str) -> str:
    """Composed characters, single spaces, and nothing invisible at the ends."""
    if not (text.isalpha() and text.isascii()):
        text = " ".join(unicodedata.normalize("NFC", text).split()).strip(INVISIBLE)
        if _BROKEN.search(text):
            raise EarmarkError(f"{text[:40]!r} has a control character or a damaged one")
    if len(text) > MAX_PHRASE_LENGTH:
        raise EarmarkError(f'"{text[:40]}..." has {len(text)} characters; a phrase has at most {MAX_PHRASE_LENGTH}')
    return text


def joined(values: Iterable[Any]) -> list[Any]:
    """One list of several fields' texts, each of which has a list, one text, or None."""
    lists = (value if isinstance(value, list | tuple) else [value] for value in values if value is not None)
    return [text for texts in lists for text in texts]


@dataclass(frozen=True)
class Phrase:
    """A name or term as it should be written.

    `weight` is how many entries it counts as, and 0 leaves it out. `sounds_like` spells other ways to say it.
    `replaces` has words that always become it.
    """

    text: str
    weight: float = 1.0
    sounds_like: Sequence[str] = ()
    replaces: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or not tidy(self.text):
            raise EarmarkError(f"a phrase must be text that is not blank, not {self.text!r}")
        if not is_amount(self.weight) or self.weight > MAX_WEIGHT:
            raise EarmarkError(f'the weight of "{self.text}" must be a number from 0 to 1e12, not {self.weight!r}')
        object.__setattr__(self, "text", tidy(self.text))
        object.__setattr__(self, "weight", float(self.weight))
        for name in TEXT_LISTS:
            object.__setattr__(self, name, self._tidied(name))

    @classmethod
    def from_dict(cls, entry: Mapping[str, Any]) -> "Phrase":
        """Read `{"phrase": ..., "weight": ..., "sounds_like": [...], "replaces": [...]}`, as a manifest holds it."""
        if "phrase" not in entry:
            raise EarmarkError(f'a phrase given as an object needs the key "phrase": {dict(entry)}')
        fields = find_fields(tuple(map(str, entry)))
        weight = entry[fields.weight] if fields.weight else None
        sounds_like, replaces = (joined([entry[key] for key in keys]) for keys in (fields.sounds_like, fields.replaces))
        return cls(entry["phrase"], 1.0 if weight is None else weight, sounds_like, replaces)

    def to_dict(self) -> dict[str, Any]:
        entry = {"phrase": self.text, "weight": self.weight, "sounds_like": list(self.sounds_like)}
        return {**entry, "replaces": list(self.replaces)} if self.replaces else entry

    def _tidied(self, name: str) -> tuple[str, ...]:
        given = getattr(self, name)
        texts = [given] if isinstance(given, str) else given
        if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
            raise EarmarkError(f'{name} of "{self.text}" must be a list of strings, not {given!r}')
        if len(texts) > MAX_FORMS:
            raise EarmarkError(f'"{self.text}" has {len(texts)} {name}; a phrase has at most {MAX_FORMS}')
        return tuple(dict.fromkeys(filter(None, map(tidy, texts))))
