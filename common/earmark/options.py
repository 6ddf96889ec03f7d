"""The options of the search: the keyword arguments, the `biasing` block of a config and the `--set` keys."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from typing import Any

from earmark.checks import check_count, is_amount
from earmark.errors import EarmarkError
from earmark.phrases.folding import fold_all

CHOICES = {"reward": ("rarity", "flat"), "prompt_order": ("alphabetical", "given")}


@dataclass(frozen=True)
class Options:
    """The defaults need no tuning."""

    strength: float = 1.0  # more makes the list bolder; 0 only respells
    reward: str = "rarity"  # in shallow fusion; "flat" pays every phrase 3 a token
    refund: bool = True  # in shallow fusion, take a reward back when a hypothesis leaves its phrase
    verify: bool = True  # correct the draft; without it, a beam search gets shallow fusion instead
    prompt: bool = False  # put the list in the model's prompt
    prompt_order: str = "alphabetical"  # or "given", in which a phrase's place changes the result
    context: str | None = None  # free text for the model's prompt
    adapter: str | None = None  # a trained adapter's folder, or its name on the Hugging Face Hub
    lookahead_top: int = 10  # how many of a look-ahead adapter's predictions may open its gate
    lookahead_fade: float = 0.0  # nats below those predictions, over which the reward falls to none
    language: str | None = None  # where rarity comes from; by default the model's language, or else the draft's
    keep: Sequence[str] = ()  # words that are never edited; they are held folded

    def __post_init__(self) -> None:
        for name in ("strength", "lookahead_fade"):
            if not is_amount(value := getattr(self, name)):
                raise EarmarkError(f"{name} must be a number from 0 up, not {value!r}")
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise EarmarkError(f"{name} must be {' or '.join(choices)}, not {getattr(self, name)!r}")
        check_count("lookahead_top", self.lookahead_top)
        if isinstance(self.adapter, os.PathLike):
            object.__setattr__(self, "adapter", os.fspath(self.adapter))
        keep = [self.keep] if isinstance(self.keep, str) else self.keep
        if not isinstance(keep, Sequence) or not all(isinstance(words, str) for words in keep):
            raise EarmarkError(f"keep must be a list of words, not {self.keep!r}")
        keys = fold_all([" ".join(words.split()) for words in keep])
        object.__setattr__(self, "keep", tuple(sorted(set(filter(None, keys)))))
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is bool and not isinstance(value, bool):
                raise EarmarkError(f"{field.name} must be true or false, not {value!r}")
            if field.type == str | None and not isinstance(value, str | None):
                raise EarmarkError(f"{field.name} must be text, not {value!r}")

    def updated(self, changes: Mapping[str, Any]) -> "Options":
        known = [field.name for field in fields(self)]
        for key in changes:
            if key not in known:
                close = get_close_matches(str(key), [*known, "phrases"], 1)
                way_out = f'did you mean "{close[0]}"?' if close else f"the options are {', '.join(known)}"
                raise EarmarkError(f'unknown option "{key}": {way_out}')
        return replace(self, **changes)


def parse_setting(setting: str) -> tuple[str, Any]:
    """Of `--set`."""
    key, equals, value = setting.partition("=")
    if not equals:
        raise EarmarkError(f'a setting is KEY=VALUE, not "{setting}"')
    try:
        return key, value if getattr(Options, key, 0) is None else json.loads(value.lower())
    except ValueError:
        return key, value
