"""Audio files as mono samples."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import av
import numpy as np

from earmark.errors import EarmarkError
from earmark.io.track import PREROLL, Track

OPPOSITE = -0.5  # a correlation below which two channels carry one sound in opposite phase


def stream_audio(path: Path, rate: int, offset: float = 0.0, duration: float | None = None) -> Iterator[np.ndarray]:
    """Blocks of samples, with the channels averaged, so that a long file never has to fit in memory."""
    start = round(offset * rate)
    stop = None if duration is None else start + round(duration * rate)
    position = 0
    for position, block in _decode(path, rate, offset):
        yield block[max(start - position, 0) : None if stop is None else stop - position]
        position += len(block)
        if stop is not None and position >= stop:
            return
    if start > position:
        raise EarmarkError(f"{path}: the offset of {offset} s is past its end, at {position / rate:.2f} s")


def read_audio(path: Path, rate: int = 16000, offset: float = 0.0, duration: float | None = None) -> np.ndarray:
    return np.concatenate([np.empty(0, np.float32), *stream_audio(path, rate, offset, duration)])


def resample(samples: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    resampler = av.AudioResampler("flt", "mono", new_rate)
    blocks = [*resampler.resample(_frame(samples, rate)), *resampler.resample(None)] if len(samples) else []
    return np.concatenate([samples[:0], *(block.to_ndarray()[0] for block in blocks)])


def write_audio(path: Path, samples: np.ndarray, rate: int) -> None:
    """In the usual codec of the file's suffix."""
    with av.open(path, "w") as container:
        stream: Any = container.add_stream(container.default_audio_codec, rate, layout="mono")
        for frame in (_frame(samples, rate), None):
            container.mux(stream.encode(frame))


def _frame(samples: np.ndarray, rate: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
    frame.sample_rate = rate
    return frame


def _decode(path: Path, rate: int, offset: float) -> Iterator[tuple[int, np.ndarray]]:
    """Blocks from a little before `offset` on, each with the number of its first sample on the file's clock."""
    # FFmpeg gets an open file and no protocols, so a name or a playlist cannot make it fetch anything else.
    try:
        with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
            track = Track(path, container)
            delay = round(track.delay() * rate)
            second = max(int(offset - delay / rate) - PREROLL, 0) if file.seekable() else 0
            frames = track.frames_from(second) if second else track.frames()
            if frames is None:
                yield from _decode(path, rate, 0)
                return
            for start in range(0, 0 if second else delay, rate):
                yield start, np.zeros(min(rate, delay - start), np.float32)
            position = delay + second * rate
            for channels in _resampled(frames, rate):
                yield position, _mix(channels)
                position += channels.shape[1]
            track.report_losses((position - delay) / rate)
    except av.FFmpegError as error:
        raise EarmarkError(f"{path}: cannot be read as audio ({error.strerror})") from error
    except OSError as error:
        raise EarmarkError(f"{path}: {error.strerror}") from error


def _resampled(frames: Iterable[av.AudioFrame], rate: int) -> Iterator[np.ndarray]:
    """Blocks of (channels, samples). Files that were joined may differ in rate and channels."""
    for _, alike in groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.rate)):
        resampler = av.AudioResampler("fltp", rate=rate, frame_size=rate)
        for frame in chain(alike, [None]):
            yield from (block.to_ndarray() for block in resampler.resample(frame))


def _mix(channels: np.ndarray) -> np.ndarray:
    """Their mean, after turning over any that would cancel the first."""
    if len(channels) == 1:
        return channels[0]
    lengths = np.linalg.norm(channels, axis=1)
    is_opposite = (channels * channels[0]).sum(1) < OPPOSITE * lengths * lengths[0]
    return np.where(is_opposite[:, None], -channels, channels).mean(0)
