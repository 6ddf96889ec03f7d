"""What a system is."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from benchmarks.data import Utterance
from earmark import PhraseList

Listed = list[str] | PhraseList


class System(NamedTuple):
    inputs: Callable[[Utterance], Any]
    decode: Callable[..., str]  # of the inputs, the list and one setting
    settings: tuple[Any, ...] = (None,)  # to tune among


def texts_of(phrases: Listed) -> list[str]:
    return phrases.texts if isinstance(phrases, PhraseList) else phrases


def once_if_shared(build: Callable[..., Any]) -> Callable[..., Any]:
    kept = lru_cache(maxsize=1)(build)
    return lambda phrases, *rest: (kept if isinstance(phrases, PhraseList) else build)(phrases, *rest)
