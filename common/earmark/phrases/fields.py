"""Which column or key holds which part of an entry. Where that is in doubt, it is an error and never a guess."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA

from earmark.errors import EarmarkError

OF_A_LIST = ("phrase", "term", "keyterm", "keyword", "hotword", "word", "vocabulary")
OF_ANY_TABLE = ("name", "value", "content", "text")  # where a weight may as well be in grams
NAMES = {
    "phrase": (*OF_A_LIST, *OF_ANY_TABLE),
    "weight": ("weight",),
    "boost": ("boost",),
    "sounds_like": ("soundslike", "pronunciation", "spokenform", "aliase", "alia"),
    "replaces": ("replace",),
}
MISSPELLABLE = {"soundslike": "sounds_like", "pronunciation": "sounds_like", "weight": "weight", "replace": "replaces"}
WAY_OUT = 'name the right one "phrase"'


class Fields(NamedTuple):
    """Names, as a file has them."""

    phrase: str | None
    weight: str | None
    boost: str | None
    sounds_like: list[str]
    replaces: list[str]


def plain(name: str) -> str:
    """Whatever its case, spacing or number."""
    return re.sub(r"[\W_]|s$", "", name.strip().lower())


def named_fields(names: Iterable[str]) -> dict[str, list[str]]:
    """The names that could hold each field, for those that any could."""
    plains = [(name, plain(name)) for name in names]
    found = {field: [name for name, key in plains if key in known] for field, known in NAMES.items()}
    return {field: own for field, own in found.items() if own}


@lru_cache(maxsize=256)
def find_fields(names: tuple[str, ...]) -> Fields:
    found = named_fields(names)
    others = [name for name in names if name and not any(name in own for own in found.values())]
    for name in others:
        _refuse_misspelling(name)
    exact = [name for name in found.get("phrase", ()) if plain(name) == "phrase"]
    phrase = _only(exact or found.get("phrase", []), f"the phrase: {WAY_OUT}")
    weight, boost = (_only(found.get(field, []), f"the {field}: keep one") for field in ("weight", "boost"))
    if phrase and weight and others and plain(phrase) in OF_ANY_TABLE:
        raise foreign_weight(phrase, weight)
    return Fields(phrase, weight, boost, found.get("sounds_like", []), found.get("replaces", []))


def foreign_weight(phrase: str, weight: str) -> EarmarkError:
    return EarmarkError(
        f'"{weight}" may be what a thing weighs: rename it, or if it is for the list, rename "{phrase}" to "phrase"'
    )


def _only(names: list[str], what: str) -> str | None:
    if len(names) > 1:
        raise EarmarkError(f'both "{names[0]}" and "{names[1]}" could hold {what}')
    return names[0] if names else None


def _refuse_misspelling(name: str) -> None:
    key = plain(name)
    for known, field in MISSPELLABLE.items():
        if key[:1] == known[0] and OSA.distance(key, known, score_cutoff=2) <= 1 + (len(known) > 9):
            raise EarmarkError(f'"{name}" is unknown: did you mean "{field}"?')
