"""What a recognizer returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Match:
    """A listed phrase in a transcript. Times are in seconds, and None where the decoder gives none."""

    phrase: str
    start: float | None
    end: float | None
    confidence: float  # in the change that earmark made; 1 where the decoder wrote the phrase
    replaced: str  # what the decoder wrote there


@dataclass(frozen=True)
class TimedWord:
    """A word as written, with its punctuation, and when it was spoken."""

    text: str
    start: float
    end: float


@dataclass(frozen=True)
class Transcript:
    text: str
    matches: tuple[Match, ...] = ()
    words: tuple[TimedWord, ...] = ()

    def __str__(self) -> str:
        return self.text

    def within(self, seconds: float) -> "Transcript":
        """The same with no time past the audio's end. Words that have no times share the audio evenly."""
        texts = self.text.split()
        even = (
            TimedWord(text, i * seconds / len(texts), (i + 1) * seconds / len(texts)) for i, text in enumerate(texts)
        )
        return replace(self, words=self.words or tuple(even))._retimed(lambda time: min(time, seconds))

    def shifted(self, seconds: float) -> "Transcript":
        """The same on the clock of a recording that began that much earlier."""
        return self._retimed(lambda time: time + seconds)

    def _retimed(self, change: Callable[[float], float]) -> "Transcript":
        def moved(part: Any) -> Any:
            if part.start is None:
                return part
            return replace(part, start=round(change(part.start), 3), end=round(change(part.end), 3))

        return Transcript(self.text, tuple(map(moved, self.matches)), tuple(map(moved, self.words)))

    @classmethod
    def join(cls, parts: Iterable["Transcript"]) -> "Transcript":
        spoken = [part for part in parts if part.text]
        return cls(
            " ".join(part.text for part in spoken),
            tuple(match for part in spoken for match in part.matches),
            tuple(word for part in spoken for word in part.words),
        )
