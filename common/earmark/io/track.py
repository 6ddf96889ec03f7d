"""The first audio track of a file as decoded frames, with a warning about whatever is left out."""

import os
import warnings
from collections.abc import Iterator
from itertools import accumulate, chain
from pathlib import Path
from typing import IO, Any

import av

from earmark.errors import EarmarkError, EarmarkWarning

PREROLL = 1  # seconds that a decoder and a resampler get to settle after a seek
MAX_DELAY = 3600  # seconds of a video before its audio starts
SLACK = 0.5  # seconds by which a header's duration may be off
GUESSED = ("mp3", "aac")  # with no header to tell it, FFmpeg takes their duration from the file's size


class Upload:
    """A recording in a file that is open and has no name. It gathers its own warnings."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.warnings = file, list[str]()

    def __str__(self) -> str:
        return "the file"

    def open(self, mode: str) -> IO[bytes]:
        """From its start, for one reader at a time."""
        os.lseek(self.file.fileno(), 0, os.SEEK_SET)
        return os.fdopen(os.dup(self.file.fileno()), mode)


class Track:
    def __init__(self, path: Path | Upload, container: Any, is_seekable: bool) -> None:
        tracks = container.streams.audio
        if not tracks:
            raise EarmarkError(f"{path}: has no audio")
        self.path, self.container, self.stream = path, container, tracks[0]
        self.promised, self.is_damaged, self.is_seekable = self._promised_seconds(), False, is_seekable
        if len(tracks) > 1:
            self._warn(f"only the first of its {len(tracks)} audio tracks is read: save another as a file of its own")

    def delay(self) -> float:
        """The seconds of the file that pass before this track starts."""
        if self.stream.start_time is None or self.container.start_time is None or len(self.container.streams) == 1:
            return 0.0
        delay = float(self.stream.start_time * self.stream.time_base) - self.container.start_time / av.time_base
        if delay > MAX_DELAY:
            raise EarmarkError(f"{self.path}: its audio starts after {delay:.0f} s, past the limit of {MAX_DELAY} s")
        return max(delay, 0.0)

    def frames(self) -> Iterator[av.AudioFrame]:
        for packet in self.container.demux(self.stream):
            self.is_damaged |= packet.is_corrupt
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                self.is_damaged = True

    def lasts_longer(self, seconds: float) -> bool:
        """By its packets, which takes little time since none is decoded."""
        durations = (packet.duration or 0 for packet in self.container.demux(self.stream))
        return any(total * self.stream.time_base > seconds for total in accumulate(durations))

    def frames_from(self, second: int) -> Iterator[av.AudioFrame] | None:
        """From a whole second of the track on, which keeps a resampler in phase. None if a seek cannot get there."""
        opening = next(self.frames(), None)
        if opening is None or opening.pts is None or opening.time_base is None:
            return None
        try:
            self.container.seek(opening.pts + int((second - PREROLL) / opening.time_base), stream=self.stream)
        except av.FFmpegError:
            return None
        frames = self.frames()
        for frame in frames:
            if frame.pts is None:
                return None
            early = round((second - (frame.pts - opening.pts) * opening.time_base) * frame.rate)
            if early < 0:
                return None
            if early < frame.samples:
                fifo, frame.pts = av.AudioFifo(), None
                fifo.write(frame)
                if early:
                    fifo.read(early)
                return chain([fifo.read()], frames)  # type: ignore[list-item]
        return None

    def report_losses(self, seconds: float) -> None:
        """Once the track has been read to its end, and gave that many seconds."""
        is_short = seconds < self.promised - SLACK
        if not seconds and (self.is_damaged or is_short):
            raise EarmarkError(f"{self.path}: cannot be read as audio (all of it is damaged or missing)")
        if is_short:
            self._warn(f"only {seconds:.1f} s of its {self.promised:.1f} s could be read: it is cut short or damaged")
        elif self.is_damaged:
            self._warn("may be cut short or damaged: what could not be decoded is left out")

    def _promised_seconds(self) -> float:
        """By the file's header, or 0 if it tells none."""
        container, stream = self.container, self.stream
        if not stream.duration:
            return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0
        seconds = float(stream.duration * stream.time_base)
        if (
            container.format.name in GUESSED
            and seconds * (stream.codec_context.bit_rate or 0) / 8 <= container.size + 1
        ):
            return 0.0
        return seconds

    def _warn(self, message: str) -> None:
        if isinstance(self.path, Upload):
            self.path.warnings.append(f"{self.path}: {message}")
        else:
            warnings.warn(f"{self.path}: {message}", EarmarkWarning, stacklevel=1)
