"""Audio files and arrays as mono samples."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import av
import numpy as np

from earmark.checks import is_amount
from earmark.errors import EarmarkError
from earmark.io.track import PREROLL, Track, Upload

OPPOSITE = -0.5  # a correlation below which two channels carry one sound in opposite phase
BLOCK = 2**18  # samples of an array that are taken at a time
MAX_CHANNELS = 8  # of an array. With more, it is likelier a spectrogram or a batch.
COUNTING_RATE = 8000
ARRAY = "the array"  # in errors


def stream_audio(
    path: Path | Upload, rate: int, offset: float = 0.0, duration: float | None = None, channel: int | None = None
) -> Iterator[np.ndarray]:
    """Blocks of one channel's samples or of their average, so that a long file never has to fit in memory."""
    start, stop = _span(path, rate, offset, duration)
    position = 0
    for position, channels in _decode(path, rate, offset):
        block = _one_of(path, channels, channel)
        yield block[max(start - position, 0) : None if stop is None else stop - position]
        position += len(block)
        if stop is not None and position >= stop:
            return
    _refuse_past_end(path, start, position, rate)


def stream_array(
    array: Any, rate: int, offset: float = 0.0, duration: float | None = None, channel: int | None = None
) -> Iterator[np.ndarray]:
    """The same for an array or a tensor, of floats or integers, with its channels along the shorter axis."""
    if hasattr(array, "detach"):
        array = array.detach().cpu().float() if array.is_floating_point() else array.cpu()
    samples = np.asarray(array)
    channels = np.atleast_2d(samples.T if samples.ndim == 2 and len(samples) > samples.shape[1] > 0 else samples)
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "fiu" or len(channels) > MAX_CHANNELS:
        given = f"{samples.dtype} of shape {samples.shape}"
        raise EarmarkError(f"audio must be a path, or the samples of up to {MAX_CHANNELS} channels, not {given}")
    start, stop = _span(ARRAY, rate, offset, duration)
    _refuse_past_end(ARRAY, start, channels.shape[1], rate)
    zero, full_scale = _scale(channels)
    channels = channels[:, start:stop]
    blocks = (channels[:, i : i + BLOCK].astype(np.float32) for i in range(0, channels.shape[1], BLOCK))
    return (_one_of(ARRAY, (block - zero) / full_scale, channel) for block in blocks)


def count_channels(path: Path) -> int:
    """At the start of the first audio track."""
    return next((len(channels) for _, channels in _decode(path, COUNTING_RATE, 0)), 1)


def lasts_longer(path: Path | Upload, seconds: float) -> bool:
    with _track_of(path) as track:
        return track.lasts_longer(seconds - track.delay())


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


def _span(name: object, rate: int, offset: float, duration: float | None) -> tuple[int, int | None]:
    """The first sample, and the one to stop at."""
    for key, seconds in {"offset": offset, "duration": 0 if duration is None else duration}.items():
        if not is_amount(seconds):
            raise EarmarkError(f"{name}: the {key} must be a number of seconds from 0 up, not {seconds!r}")
    start = round(offset * rate)
    return start, None if duration is None else start + round(duration * rate)


def _refuse_past_end(name: object, start: int, length: int, rate: int) -> None:
    if start > length:
        raise EarmarkError(f"{name}: the offset of {start / rate:g} s is past its end, at {length / rate:.2f} s")


def _scale(samples: np.ndarray) -> tuple[float, float]:
    """The value of silence, and how far from it full scale is. Wide integers often hold narrower samples."""
    if samples.dtype.kind == "f":
        return 0.0, 1.0
    bits = 8 * samples.itemsize
    if samples.dtype.kind == "u":
        return 2.0 ** (bits - 1), 2.0 ** (bits - 1)
    peak = max(int(samples.max(initial=0)), -int(samples.min(initial=0)))
    return 0.0, 2.0 ** (next((own for own in (16, 24, 32) if own < bits and peak <= 2 ** (own - 1)), bits) - 1)


def _one_of(name: object, channels: np.ndarray, channel: int | None) -> np.ndarray:
    if channel is None:
        return _mix(channels)
    if channel not in range(len(channels)):
        raise EarmarkError(f"{name}: has no channel {channel!r}, only {len(channels)} that count from 0")
    return channels[channel]


def _decode(path: Path | Upload, rate: int, offset: float) -> Iterator[tuple[int, np.ndarray]]:
    """(channels, samples) from a little before `offset` on, each with its first sample's number on the file's clock."""
    with _track_of(path) as track:
        delay = round(track.delay() * rate)
        second = max(int(offset - delay / rate) - PREROLL, 0) if track.is_seekable else 0
        frames = track.frames_from(second) if second else track.frames()
        if frames is None:
            yield from _decode(path, rate, 0)
            return
        for start in range(0, 0 if second else delay, rate):
            yield start, np.zeros((track.stream.channels or 1, min(rate, delay - start)), np.float32)
        position = delay + second * rate
        for channels in _resampled(frames, rate):
            yield position, channels
            position += channels.shape[1]
        track.report_losses((position - delay) / rate)


@contextmanager
def _track_of(path: Path | Upload) -> Iterator[Track]:
    """FFmpeg gets an open file and no protocols, so a name or a playlist cannot make it fetch anything else."""
    try:
        with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
            yield Track(path, container, file.seekable())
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
