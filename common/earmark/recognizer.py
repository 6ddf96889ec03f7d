"""One interface to every model: audio of any length in, a transcript out."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np

from earmark.audio import cut_at_pauses, resample, stream_audio
from earmark.errors import EarmarkError, first_line
from earmark.models import BACKENDS, find_backend, kind_of
from earmark.options import Options
from earmark.phrases import PhraseList, Phrases
from earmark.quiet import mute, quiet
from earmark.transcript import Transcript

Audio: TypeAlias = str | os.PathLike[str] | np.ndarray
DEFAULT_BEAM = 5
SILENT = 1e-4  # no sample is louder: -80 dB, or three steps of 16-bit audio


class Backend(Protocol):
    """What a plugin's `load(model, beam, device, options)` returns."""

    sample_rate: int
    window: float  # the seconds that it hears at a time
    piece: float  # the seconds to which longer audio is cut
    attachment: Any  # its vocabulary and its options
    tokens: list[str]
    blank: int | None
    encoder: Any  # the module whose output does not depend on the list

    def transcribe(self, samples: np.ndarray, phrases: PhraseList) -> Transcript: ...

    def shortlist(self, samples: np.ndarray, phrases: PhraseList) -> Iterable[int]:
        """The numbers of the phrases that may be spoken."""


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
        own = [None] * len(recordings) if phrases_per_audio is None else phrases_per_audio
        if len(own) != len(recordings) or any(isinstance(each, str) for each in own):
            raise EarmarkError(f"phrases_per_audio must hold a list for each of the {len(recordings)} recordings")
        transcripts = [
            Transcript.join(self.pieces(recording, listed + each, offset, duration))
            for recording, each in zip(recordings, own, strict=True)
        ]
        return transcripts if recordings is audio else transcripts[0]

    def shortlist(
        self, audio: Audio, phrases: Phrases = None, *, offset: float = 0.0, duration: float | None = None
    ) -> PhraseList:
        """The phrases that may be spoken in a recording, by a CTC model's spotter or by asking a speech LLM."""
        listed = self.phrases + phrases
        return listed.shortlisted(self._spoken(audio, listed, offset, duration)).shown

    def pieces(
        self, audio: Any, phrases: PhraseList, offset: float = 0.0, duration: float | None = None
    ) -> Iterable[Transcript]:
        """The transcript of each stretch between two cuts, on the recording's clock."""
        rate = self.backend.sample_rate
        for start, samples in self._sounds(audio, offset, duration):
            listed = phrases
            if self.filter:
                listed = phrases.shortlisted(
                    self.filter._spoken(resample(samples, rate, self.filter.backend.sample_rate), phrases)
                )
            yield self.backend.transcribe(samples, listed).within(len(samples) / rate).shifted(offset + start)

    def _spoken(self, audio: Any, phrases: PhraseList, offset: float = 0.0, duration: float | None = None) -> list[int]:
        sounds = self._sounds(audio, offset, duration) if phrases else ()
        return sorted({number for _, samples in sounds for number in self.backend.shortlist(samples, phrases)})

    def _sounds(self, audio: Any, offset: float, duration: float | None) -> Iterable[tuple[float, np.ndarray]]:
        rate, window, piece = self.backend.sample_rate, self.backend.window, self.backend.piece
        for start, samples in cut_at_pauses(_blocks(audio, rate, offset, duration), rate, window, piece):
            if not np.isfinite(samples).all():
                raise EarmarkError("the audio has samples that are not numbers")
            if np.abs(samples).max() > SILENT:
                yield start, samples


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
        kind = kind_of(name)
        with mute(not verbose):
            load_backend = find_backend(BACKENDS[kind], name)
        import torch

        try:
            backend = load_backend(name, beam, device or ("cuda" if torch.cuda.is_available() else "cpu"), options)
        except EarmarkError:
            raise
        except Exception as error:  # whatever a toolkit makes of a damaged or foreign file
            raise EarmarkError(f"cannot load {name}: {first_line(error)}") from error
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
    return [samples[round(offset * rate) : stop].astype(np.float32)]
