"""Makes NeMo and ESPnet speech recognizers get a user's names and terms right."""

from typing import TYPE_CHECKING

from earmark.errors import EarmarkError, UnspellableWarning
from earmark.lazy import lazy_names
from earmark.options import Options
from earmark.phrases import Phrase, PhraseList
from earmark.transcript import Match, Transcript

if TYPE_CHECKING:
    from earmark.recognizer import Recognizer, Request, load

__all__ = [
    "EarmarkError",
    "Match",
    "Options",
    "Phrase",
    "PhraseList",
    "Recognizer",
    "Request",
    "Transcript",
    "UnspellableWarning",
    "load",
]

__getattr__ = lazy_names(__name__, dict.fromkeys(["Recognizer", "Request", "load"], "recognizer"))  # it brings FFmpeg
