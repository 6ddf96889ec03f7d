"""The list that is attached to a model, and the lists of the call in progress."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from earmark.errors import EarmarkError
from earmark.options import Options
from earmark.phrases import PhraseList, Phrases
from earmark.search.biaser import Biaser, correct_nbest
from earmark.search.correction.draft import Draft
from earmark.search.correction.result import Correction
from earmark.search.lexicon.vocabulary import Vocabulary


@dataclass(frozen=True)
class Call:
    """The lists of the utterances in hand. Reading them uses nothing up, so a hook may run any number of times."""

    shared: Biaser
    own: Sequence[Biaser] | None = None  # one for each row, if they differ
    deferred: list[Draft] | None = None  # gathers each row's best draft, for a caller that will correct it itself

    def biasers(self, rows: int) -> list[Biaser]:
        if self.own is not None and len(self.own) != rows:
            raise wrong_count(len(self.own), rows)
        return [self.shared] * rows if self.own is None else list(self.own)

    def correct(self, nbests: Sequence[Sequence[Draft]]) -> list[dict[int, Correction]] | None:
        """As `correct_nbest`. None if that is deferred: the toolkit then goes on with its own hypotheses."""
        if self.deferred is None:
            return correct_nbest(nbests, self.biasers(len(nbests)))
        self.deferred.extend(nbest[0] if nbest else Draft.of([], self.shared.vocabulary) for nbest in nbests)
        return None


class Attachment:
    """The toolkits' models keep state while they decode, so calls take turns. A call's lists stay in its thread."""

    def __init__(self, phrases: Phrases, vocabulary: Vocabulary, options: Options) -> None:
        self.phrases, self.vocabulary, self.options = PhraseList.of(phrases), vocabulary, options
        self.turn, self._thread = threading.RLock(), threading.local()
        self.was_used = False  # whether anything has been decoded with it
        self.biaser()  # warns now of what the model cannot spell

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.phrases, self.vocabulary, self.options)

    @property
    def is_in_call(self) -> bool:
        """Whether this thread is."""
        return getattr(self._thread, "call", None) is not None

    def biaser(self, *added: PhraseList) -> Biaser:
        phrases = self.phrases
        for more in added:
            phrases += more
        return Biaser(phrases, self.vocabulary, self.options)

    @contextmanager
    def call(self, phrases: Phrases = None, phrases_per_audio: Sequence[Phrases] | None = None) -> Iterator[Call]:
        """A call within a call, with no lists of its own, is a part of that one."""
        call = getattr(self._thread, "call", None)
        if call is None or phrases is not None or phrases_per_audio is not None:
            shared, own = PhraseList.of(phrases), None
            if phrases_per_audio is not None:
                own = [self.biaser(shared, each) for each in lists_per_audio(phrases_per_audio)]
            call = Call(self.biaser(shared), own)
        with self._entered(call):
            yield call

    @contextmanager
    def holding(self, biasers: Sequence[Biaser]) -> Iterator[Call]:
        """The part of a call that has these rows in hand. One list serves all that a toolkit makes of one recording."""
        with self.call() as outer:
            is_shared = len(set(biasers)) == 1
            call = replace(outer, shared=biasers[0], own=None) if is_shared else replace(outer, own=biasers)
            with self._entered(call):
                yield call

    @contextmanager
    def deferring(self, phrases_per_audio: Sequence[Phrases] | None = None) -> Iterator[list[Draft]]:
        """The part of a call in which the toolkit only drafts. Yields the list that gathers the drafts."""
        drafts: list[Draft] = []
        with self.call(None, phrases_per_audio) as outer, self._entered(replace(outer, deferred=drafts)):
            yield drafts

    @contextmanager
    def _entered(self, call: Call) -> Iterator[None]:
        with self.turn:
            self.was_used = True
            outer, self._thread.call = getattr(self._thread, "call", None), call
            try:
                yield
            finally:
                self._thread.call = outer


def lists_per_audio(phrases_per_audio: Sequence[Phrases]) -> list[PhraseList]:
    if isinstance(phrases_per_audio, str) or any(isinstance(own, str) for own in phrases_per_audio):
        raise EarmarkError("phrases_per_audio takes a list of phrases for each recording, not a string")
    return [PhraseList.of(own) for own in phrases_per_audio]


def wrong_count(lists: int, recordings: int | str) -> EarmarkError:
    return EarmarkError(f"phrases_per_audio needs a list for each recording, and has {lists} for {recordings}")
