"""Audio files as mono samples."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from earmark.errors import EarmarkError

PREROLL = 1  # seconds that a decoder and a resampler get to settle after a seek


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
    """Blocks from a little before `offset` on, each with the number of its first sample."""
    # FFmpeg gets an open file and no protocols, so a name or a playlist cannot make it fetch anything else.
    try:
        with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
            if not container.streams.audio:
                raise EarmarkError(f"{path}: has no audio")
            second = max(int(offset) - PREROLL, 0) if file.seekable() else 0
            frames = _frames_from(container, second) if second else container.decode(audio=0)
            if frames is None:
                yield from _decode(path, rate, 0)
                return
            resampler, position = av.AudioResampler("fltp", rate=rate, frame_size=rate), second * rate
            for frame in chain(frames, [None]):
                for block in resampler.resample(frame):
                    yield position, block.to_ndarray().mean(0)
                    position += block.samples
    except av.FFmpegError as error:
        raise EarmarkError(f"{path}: cannot be read as audio ({error.strerror})") from error
    except OSError as error:
        raise EarmarkError(f"{path}: {error.strerror}") from error


def _frames_from(container: Any, second: int) -> Iterator[av.AudioFrame] | None:
    """The frames from a whole second on, which keeps a resampler in phase. None if a seek cannot get there."""
    opening = next(container.decode(audio=0), None)
    if opening is None or opening.pts is None:
        return None
    try:
        container.seek(opening.pts + int((second - PREROLL) / opening.time_base), stream=container.streams.audio[0])
    except av.FFmpegError:
        return None
    frames = container.decode(audio=0)
    for frame in frames:
        if (
            frame.pts is None
            or (early := round((second - (frame.pts - opening.pts) * frame.time_base) * frame.rate)) < 0
        ):
            return None
        if early < frame.samples:
            fifo, frame.pts = av.AudioFifo(), None
            fifo.write(frame)
            if early:
                fifo.read(early)
            return chain([fifo.read()], frames)  # type: ignore[list-item]
    return None
