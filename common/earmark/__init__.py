"""Makes NeMo and ESPnet speech recognizers get a user's names and terms right."""

from typing import TYPE_CHECKING, Any

from earmark.errors import EarmarkError, UnspellableWarning
from earmark.options import Options
from earmark.phrases import Phrase, PhraseList
from earmark.transcript import Match, Transcript

if TYPE_CHECKING:
    from earmark.recognizer import Recognizer, load

__all__ = [
    "EarmarkError",
    "Match",
    "Options",
    "Phrase",
    "PhraseList",
    "Recognizer",
    "Transcript",
    "UnspellableWarning",
    "load",
]


def __getattr__(name: str) -> Any:
    if name in ("Recognizer", "load"):  # these bring FFmpeg with them
        from earmark import recognizer

        return getattr(recognizer, name)
    raise AttributeError(f"module 'earmark' has no attribute {name!r}")
