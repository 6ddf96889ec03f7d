"""What a recognizer returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from earmark.phrases.folding import STRETCH


@dataclass(frozen=True)
class Match:
    """A listed phrase in a transcript. Times are in seconds, and None where the decoder gives none."""

    phrase: str  # the entry, as listed
    start: float | None
    end: float | None
    confidence: float  # the chance that the edit is right; 1 only where the draft had the phrase
    replaced: str  # what the draft had there
    text: str  # what was written
    span: tuple[int, int]  # where, in characters of the transcript's text


@dataclass(frozen=True)
class TimedWord:
    """A word as written, with its punctuation, and when it was spoken. In Chinese or Thai it is a character."""

    text: str
    start: float
    end: float


@dataclass(frozen=True)
class Transcript:
    """Putting each match's `replaced` back in its `span` of `text` gives exactly `draft`."""

    text: str
    matches: tuple[Match, ...] = ()
    words: tuple[TimedWord, ...] = ()
    draft: str = ""  # the text with no list

    def __str__(self) -> str:
        return self.text

    def within(self, seconds: float) -> "Transcript":
        """The same with no time past the audio's end. Words that have no times share the audio evenly."""
        texts = STRETCH.findall(self.text)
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

        return replace(self, matches=tuple(map(moved, self.matches)), words=tuple(map(moved, self.words)))

    @classmethod
    def join(cls, parts: Iterable["Transcript"]) -> "Transcript":
        """One transcript of them all, with a space between each two."""
        spoken = [part for part in parts if part.text]
        matches, position = [], 0
        for part in spoken:
            for match in part.matches:
                start, end = match.span
                matches.append(replace(match, span=(position + start, position + end)))
            position += len(part.text) + 1
        return cls(
            text=" ".join(part.text for part in spoken),
            matches=tuple(matches),
            words=tuple(word for part in spoken for word in part.words),
            draft=" ".join(part.draft for part in spoken),
        )
