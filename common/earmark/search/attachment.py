"""The list that is attached to a model, and the lists of the call in progress."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from earmark.errors import EarmarkError
from earmark.options import Options
from earmark.phrases import PhraseList, Phrases
from earmark.search.biaser import Biaser, Change
from earmark.search.vocabulary import Vocabulary


@dataclass
class Job:
    """One utterance's list, and the changes that it made to the best hypothesis."""

    biaser: Biaser
    changes: list[Change] = field(default_factory=list)


@dataclass
class Call:
    """Hands each utterance its job, in the order in which the toolkit decodes them."""

    shared: Biaser
    waiting: list[Biaser] | None = None  # the lists of the utterances still to come, if each has its own
    done: list[Any] = field(default_factory=list)

    def peek(self, count: int) -> list[Biaser]:
        if self.waiting is not None and count > len(self.waiting):
            raise EarmarkError("phrases_per_audio has fewer lists than there are recordings")
        return [self.shared] * count if self.waiting is None else self.waiting[:count]

    def take(self, count: int, kind: type[Job] = Job) -> list[Any]:
        jobs = [kind(biaser) for biaser in self.peek(count)]
        if self.waiting is not None:
            del self.waiting[:count]
        self.done += jobs
        return jobs


class Attachment:
    """The toolkits' models keep state while they decode, so calls take turns. A call's lists stay in its thread."""

    def __init__(self, phrases: Phrases, vocabulary: Vocabulary, options: Options) -> None:
        self.phrases, self.vocabulary, self.options = PhraseList.of(phrases), vocabulary, options
        self._turn, self._thread = threading.RLock(), threading.local()
        self.biaser()  # warns now of what the model cannot spell

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.phrases, self.vocabulary, self.options)

    def biaser(self, *added: PhraseList) -> Biaser:
        phrases = self.phrases
        for more in added:
            phrases += more
        return Biaser(phrases, self.vocabulary, self.options)

    @contextmanager
    def call(self, phrases: Phrases = None, phrases_per_audio: Sequence[Phrases] | None = None) -> Iterator[Call]:
        """A call within a call, with no lists of its own, is a part of that one."""
        outer = getattr(self._thread, "call", None)
        if outer and phrases is None and phrases_per_audio is None:
            yield outer
            return
        if isinstance(phrases_per_audio, str) or any(isinstance(own, str) for own in phrases_per_audio or ()):
            raise EarmarkError("phrases_per_audio takes a list of phrases for each recording, not a string")
        shared = PhraseList.of(phrases)
        own = None if phrases_per_audio is None else [PhraseList.of(each) for each in phrases_per_audio]
        call = Call(self.biaser(shared), None if own is None else [self.biaser(shared, each) for each in own])
        with self._turn:
            self._thread.call = call
            try:
                yield call
            finally:
                self._thread.call = outer
        if call.waiting:
            raise EarmarkError("phrases_per_audio has more lists than there are recordings")
