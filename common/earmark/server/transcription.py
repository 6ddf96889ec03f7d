"""One request, from its form to its answer."""

import asyncio
from collections.abc import AsyncIterator, Iterator

import numpy as np

from earmark.audio import lasts_longer, stream_audio
from earmark.errors import EarmarkError
from earmark.integration.pieces import Recording
from earmark.io.track import Upload
from earmark.phrases import PhraseList
from earmark.phrases.rarity import language_code
from earmark.recognizer import Recognizer
from earmark.server.answers import Answer, event
from earmark.server.engine import Done, Event
from earmark.server.form import Settings
from earmark.server.limits import Limits, Refusal, too_long, too_many_keywords
from earmark.server.lists import terms_of

PROSE = "the prompt is not a list of terms with commas between them, so it had no effect"


class Transcription:
    def __init__(self, upload: Upload, settings: Settings, recognizer: Recognizer, limits: Limits) -> None:
        self.upload, self.settings, self.recognizer, self.limits = upload, settings, recognizer, limits
        self.events: asyncio.Queue[Event] = asyncio.Queue()
        self.seconds, self.warnings = 0.0, upload.warnings

    def prepare(self, shared: PhraseList) -> Recording:
        """Refuses what it can before the model has a turn, and compiles the list."""
        backend, language = self.recognizer.backend, self.settings.language
        fixed = backend.attachment.options.language
        if fixed and language and language != language_code(fixed):
            raise Refusal(400, f'this server transcribes only "{fixed}"', "language")
        phrases = shared + self._own_phrases()
        if lasts_longer(self.upload, self.limits.seconds):
            raise too_long(self.limits)
        backend.attachment.biaser(phrases)
        recording = Recording(self._blocks(), backend.sample_rate, 0.0, phrases, self.recognizer.shown)
        recording.language = None if fixed else language
        return recording

    async def answer(self) -> Answer:
        return self._answer(await self.events.get())

    async def stream(self) -> AsyncIterator[str]:
        """The deltas add up to the text at the end."""
        space = ""
        while not isinstance(latest := await self.events.get(), Done | EarmarkError):
            if latest.text:
                yield event({"type": "transcript.text.delta", "delta": space + latest.text})
                space = " "
        if isinstance(latest, EarmarkError):
            yield event(Refusal.of(latest).body())
        else:
            yield event({"type": "transcript.text.done", **self._answer(latest).common()})

    def _answer(self, last: Event) -> Answer:
        if isinstance(last, EarmarkError):
            raise last
        assert isinstance(last, Done)
        return Answer(last.transcript, last.language or "und", round(self.seconds, 3), self.warnings)

    def _own_phrases(self) -> PhraseList:
        if (terms := terms_of(self.settings.prompt)) is None:
            self.warnings.append(PROSE)
        texts = [*self.settings.keywords, *(terms or ())]
        if len(texts) > self.limits.keywords:
            raise too_many_keywords(self.limits)
        try:
            phrases = PhraseList(texts)
        except EarmarkError as error:
            raise Refusal(400, str(error), "keywords") from error
        self.warnings += filter(None, [self.recognizer.backend.attachment.biaser(phrases).unspellable()])
        return phrases

    def _blocks(self) -> Iterator[np.ndarray]:
        """A file's packets may understate its length."""
        rate = self.recognizer.backend.sample_rate
        for block in stream_audio(self.upload, rate):
            self.seconds += len(block) / rate
            if self.seconds > self.limits.seconds + 1:
                raise too_long(self.limits)
            yield block
