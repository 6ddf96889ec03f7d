"""One interface to every model: audio of any length in, a transcript out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from earmark.audio import resample, stream_audio
from earmark.errors import EarmarkError, first_line
from earmark.integration.attachment import lists_per_audio, wrong_count
from earmark.integration.backend import Backend
from earmark.integration.discovery import find_backend
from earmark.integration.pieces import Piece, Recording
from earmark.integration.quiet import quiet
from earmark.options import Options
from earmark.phrases import PhraseList, Phrases
from earmark.search.biaser import decide, examine
from earmark.search.correction.candidates import Candidates
from earmark.search.correction.draft import Draft
from earmark.transcript import Transcript

Audio: TypeAlias = str | os.PathLike[str] | np.ndarray
DEFAULT_BEAM = 5
BLOCK = 2**18  # samples of an array that are taken at a time


class Recognizer:
    """Made by `earmark.load`. Threads may share one, and take turns at the model."""

    def __init__(self, backend: Backend, phrases: PhraseList, filter: "Recognizer | None" = None) -> None:
        self.backend, self.phrases, self.filter = backend, phrases, filter

    def transcribe(
        self,
        audio: Audio | Sequence[Audio],
        phrases: Phrases = None,
        *,
        phrases_per_audio: Sequence[Phrases] | None = None,
        offset: float = 0.0,
        duration: float | None = None,
    ) -> Any:
        """A `Transcript` of a file, or of mono samples at `backend.sample_rate`. A list of them gives a list."""
        listed = self.phrases + phrases
        recordings = audio if isinstance(audio, list | tuple) else [audio]
        own = [PhraseList()] * len(recordings) if phrases_per_audio is None else lists_per_audio(phrases_per_audio)
        if len(own) != len(recordings):
            raise wrong_count(len(own), len(recordings))
        transcripts = [
            self.write(self.drafts(recording, listed + each, offset, duration), listed + each)
            for recording, each in zip(recordings, own, strict=True)
        ]
        return transcripts if recordings is audio else transcripts[0]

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
        rate = self.backend.sample_rate
        whole = partial(_blocks, audio, rate, duration=None) if offset or duration else None
        blocks = _blocks(audio, rate, offset, duration)
        return self.backend.drafts(Recording(blocks, rate, offset, phrases, self._shown, whole))

    def examine(self, draft: Draft, phrases: PhraseList, **search: Any) -> Candidates:
        """Other keyword arguments are those of the pipeline's `examine`."""
        with self.backend.attachment.call(phrases) as call:
            return examine([draft], [call.shared], **search)[0]

    def write(self, drafts: Iterable[tuple[Piece, Draft]], phrases: PhraseList) -> Transcript:
        """The transcript of one recording, on its own clock. No edit is decided until all of it has been heard."""
        examined, spans = [], []
        for piece, draft in drafts:
            examined.append(self.examine(draft, phrases).without_evidence())
            spans.append((piece.start, len(piece.samples) / self.backend.sample_rate))
        return Transcript.join(
            correction.transcript().within(seconds).shifted(start)
            for correction, (start, seconds) in zip(decide(examined), spans, strict=True)
        )

    def _shown(self, samples: np.ndarray, phrases: PhraseList) -> PhraseList:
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
    shortlist_model: str | os.PathLike[str] | None = None,
    verbose: bool = False,
    **options: Any,
) -> Recognizer:
    """Load a NeMo, ESPnet or Hugging Face model by name or path. Other keyword arguments are `Options`."""
    if isinstance(beam, bool) or not isinstance(beam, int) or beam < 1:
        raise EarmarkError(f"beam must be a whole number from 1 up, not {beam!r}")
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
    backend.attachment.biaser(listed)  # warns now of what the model cannot spell
    if shortlist_model is None:
        return Recognizer(backend, listed)
    language = backend.attachment.options.language
    return Recognizer(backend, listed, load(shortlist_model, device=device, verbose=verbose, language=language))


def _blocks(audio: Any, rate: int, offset: float, duration: float | None) -> Iterable[np.ndarray]:
    if isinstance(audio, str | os.PathLike):
        return stream_audio(Path(audio).expanduser(), rate, offset, duration)
    samples = np.asarray(audio)
    if samples.ndim != 1 or samples.dtype.kind != "f":
        raise EarmarkError(f"audio must be a path or one row of floats, not {samples.dtype} of shape {samples.shape}")
    stop = None if duration is None else round((offset + duration) * rate)
    samples = samples[round(offset * rate) : stop]
    return (samples[start : start + BLOCK].astype(np.float32) for start in range(0, len(samples), BLOCK))
