"""One interface to every model: audio of any length in, a transcript out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from earmark.audio import resample, stream_array, stream_audio
from earmark.checks import check_count
from earmark.errors import EarmarkError, first_line
from earmark.integration.attachment import lists_per_audio, wrong_count
from earmark.integration.backend import Backend
from earmark.integration.batching import Batcher, Outcome, examine_pieces, write_recording
from earmark.integration.discovery import find_backend
from earmark.integration.hub import choose_dtype
from earmark.integration.pieces import Piece, Recording
from earmark.integration.quiet import quiet
from earmark.options import Options
from earmark.phrases import PhraseList, Phrases
from earmark.search.biaser import examine
from earmark.search.correction.candidates import Candidates
from earmark.search.correction.draft import Draft
from earmark.transcript import Transcript

Audio: TypeAlias = str | os.PathLike[str] | np.ndarray
DEFAULT_BEAM = 5


class Request(NamedTuple):
    """A recording, or a part of one, and what it adds to the recognizer's list."""

    audio: Audio
    phrases: Phrases = None
    offset: float = 0.0
    duration: float | None = None
    channel: int | None = None  # from 0; by default they are averaged


class Recognizer:
    """Made by `earmark.load`. Threads may share one, and take turns at the model."""

    def __init__(
        self, backend: Backend, phrases: PhraseList, filter: "Recognizer | None" = None, batch_size: int | None = None
    ) -> None:
        self.backend, self.phrases, self.filter = backend, phrases, filter
        self.batch_size = batch_size or backend.batch_size

    def transcribe(
        self,
        audio: Audio | Sequence[Audio],
        phrases: Phrases = None,
        *,
        phrases_per_audio: Sequence[Phrases] | None = None,
        offset: float = 0.0,
        duration: float | None = None,
    ) -> Any:
        """A `Transcript` of a file, or of samples at `backend.sample_rate`. A list of them gives a list."""
        listed = self.phrases + phrases
        recordings: Sequence[Any] = audio if isinstance(audio, list | tuple) else [audio]
        own = [PhraseList()] * len(recordings) if phrases_per_audio is None else lists_per_audio(phrases_per_audio)
        if len(own) != len(recordings):
            raise wrong_count(len(own), len(recordings))
        pairs = zip(recordings, own, strict=True)
        transcripts = [Transcript("")] * len(recordings)
        for number, outcome in self._run((Request(one, each, offset, duration) for one, each in pairs), listed):
            if isinstance(outcome, EarmarkError):
                raise _named(outcome, recordings[number], number if len(recordings) > 1 else None)
            transcripts[number] = outcome
        return transcripts if recordings is audio else transcripts[0]

    def transcribe_each(self, requests: Iterable[Request | EarmarkError]) -> Iterator[Outcome]:
        """The number of each request as it is finished, with its `Transcript` or the `EarmarkError` that it met.

        An error in the place of a request is handed on, so that the others keep their numbers.
        """
        return self._run(requests, self.phrases)

    def shortlist(
        self, audio: Audio, phrases: Phrases = None, *, offset: float = 0.0, duration: float | None = None
    ) -> PhraseList:
        """The phrases that may be spoken in a recording, by a CTC head or by asking a speech LLM."""
        listed = self.phrases + phrases
        return listed.shortlisted(self._spoken(audio, listed, offset, duration)).shown

    def drafts(
        self, audio: Any, phrases: PhraseList, offset: float = 0.0, duration: float | None = None
    ) -> Iterator[tuple[Piece, Draft]]:
        """Each stretch between two cuts, and what the model writes for it."""
        for piece in self.backend.pieces(self._open(audio, phrases, offset, duration)):
            yield from self.backend.draft_batch([piece])

    def examine(self, draft: Draft, phrases: PhraseList, **search: Any) -> Candidates:
        """Other keyword arguments are those of the pipeline's `examine`."""
        with self.backend.attachment.call(phrases) as call:
            return examine([draft], [call.shared], **search)[0]

    def write(self, drafts: Iterable[tuple[Piece, Draft]], phrases: PhraseList) -> Transcript:
        """The transcript of one recording's drafts."""
        return write_recording(each for pair in drafts for each in examine_pieces(self.backend, [pair], [phrases]))

    def _run(self, requests: Iterable[Request | EarmarkError], listed: PhraseList) -> Iterator[Outcome]:
        def opened(request: Request | EarmarkError) -> Recording | EarmarkError:
            if isinstance(request, EarmarkError):
                return request
            try:
                return self._open(request.audio, listed + request.phrases, *request[2:])
            except EarmarkError as error:
                return error

        return Batcher(self.backend, self.batch_size).run(map(opened, requests))

    def _open(
        self, audio: Any, phrases: PhraseList, offset: float, duration: float | None, channel: int | None = None
    ) -> Recording:
        rate = self.backend.sample_rate
        whole = partial(_blocks, audio, rate, duration=None, channel=channel) if offset or duration else None
        return Recording(_blocks(audio, rate, offset, duration, channel), rate, offset, phrases, self.shown, whole)

    def shown(self, samples: np.ndarray, phrases: PhraseList) -> PhraseList:
        """The list for one piece, of which the shortlist model chooses what a prompt or an adapter sees."""
        if not self.filter:
            return phrases
        resampled = resample(samples, self.backend.sample_rate, self.filter.backend.sample_rate)
        return phrases.shortlisted(self.filter._spoken(resampled, phrases))

    def _spoken(self, audio: Any, phrases: PhraseList, offset: float = 0.0, duration: float | None = None) -> list[int]:
        backend = self.backend
        recording = Recording(_blocks(audio, backend.sample_rate, offset, duration), backend.sample_rate)
        pieces = recording.pieces(backend.window, backend.piece) if phrases else ()
        return sorted({number for piece in pieces for number in backend.shortlist(piece.samples, phrases)})


def load(
    model: str | os.PathLike[str],
    phrases: Phrases = None,
    *,
    beam: int = DEFAULT_BEAM,
    device: str | None = None,
    batch_size: int | None = None,
    dtype: str | None = None,
    shortlist_model: str | os.PathLike[str] | None = None,
    verbose: bool = False,
    **options: Any,
) -> Recognizer:
    """Load a NeMo, ESPnet or Hugging Face model by name or path. Other keyword arguments are `Options`."""
    check_count("beam", beam)
    check_count("batch_size", 1 if batch_size is None else batch_size)
    precision = None if dtype is None else choose_dtype(dtype, device)
    Options().updated(options)
    name, listed = os.fspath(model), PhraseList.of(phrases)
    with quiet(not verbose):
        entry, source = find_backend(name)
        try:
            backend = entry.load(source, beam, device, options)
        except EarmarkError:
            raise
        except Exception as error:  # whatever a toolkit makes of a damaged or foreign file
            raise EarmarkError(f"cannot load {name}: {first_line(error)}") from error
    if precision:
        backend.cast(precision)
    backend.attachment.biaser(listed)  # warns now of what the model cannot spell
    if shortlist_model is None:
        return Recognizer(backend, listed, None, batch_size)
    language = backend.attachment.options.language
    filter = load(shortlist_model, device=device, verbose=verbose, language=language)
    return Recognizer(backend, listed, filter, batch_size)


def _named(error: EarmarkError, audio: Audio, number: int | None) -> EarmarkError:
    """The same kind of error, which says what recording it is about."""
    if not isinstance(audio, str | os.PathLike):
        return error if number is None else type(error)(f"recording {number}: {error}")
    return error if Path(audio).name in str(error) else type(error)(f"{os.fspath(audio)}: {error}")


def _blocks(
    audio: Any, rate: int, offset: float, duration: float | None, channel: int | None = None
) -> Iterable[np.ndarray]:
    if isinstance(audio, str | os.PathLike):
        return stream_audio(Path(audio).expanduser(), rate, offset, duration, channel)
    return stream_array(audio, rate, offset, duration, channel)
