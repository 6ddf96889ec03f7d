"""Recordings that are damaged, joined, wired wrongly or part of a video."""

import wave

import av
import numpy as np
import pytest

from earmark import EarmarkError
from earmark.audio import read_audio, write_audio
from earmark.errors import EarmarkWarning
from earmark.integration.pieces import Recording

RATE = 16000
pytestmark = pytest.mark.filterwarnings("error::earmark.errors.EarmarkWarning")


def sweep(seconds, rate=RATE):
    times = np.arange(seconds * rate) / rate
    return (0.5 * np.sin(2 * np.pi * (200 + 60 * times) * times)).astype(np.float32)


def encoded(path, seconds, rate=RATE):
    write_audio(path, sweep(seconds, rate), rate)
    return path.read_bytes()


def write_tracks(path, starts):
    """The sweep once for each start, beside a video that starts at 0."""
    with av.open(path, "w") as container:
        video = container.add_stream("mpeg4", 1, width=16, height=16)
        tracks = [container.add_stream("pcm_f32le", RATE, layout="mono") for _ in starts]
        container.mux([*video.encode(av.VideoFrame(16, 16, "yuv420p")), *video.encode(None)])
        for track, start in zip(tracks, starts, strict=True):
            for second, samples in enumerate(np.split(sweep(6), 6)):
                frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
                frame.sample_rate, frame.pts = RATE, (start + second) * RATE
                container.mux(track.encode(frame))


def test_channels_in_opposite_phase_do_not_cancel(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        file.writeframes((np.array([sweep(3), -sweep(3)]).T * 32767).astype("<i2").tobytes())
    assert np.allclose(read_audio(tmp_path / "a.wav"), sweep(3), atol=1e-4)


@pytest.mark.parametrize("offset", [0, 4.5, 5.5, 9.25])
def test_a_videos_audio_stays_on_its_clock(tmp_path, offset):
    write_tracks(tmp_path / "a.mkv", [5])
    expected = np.concatenate([np.zeros(5 * RATE), sweep(6)])[round(offset * RATE) :]
    assert np.allclose(read_audio(tmp_path / "a.mkv", offset=offset), expected, atol=1e-4)


def test_the_first_piece_starts_where_the_audio_does():
    blocks = [np.zeros(5 * RATE), sweep(2)]
    for pieces in (Recording(blocks, RATE).pieces(30, 30), Recording(blocks, RATE).windows(30)):
        assert [(piece.start, len(piece.samples)) for piece in pieces] == [(5, 2 * RATE)]


def test_a_second_track_is_named(tmp_path):
    write_tracks(tmp_path / "a.mkv", [0, 0])
    with pytest.warns(EarmarkWarning, match="first of its 2 audio tracks"):
        assert len(read_audio(tmp_path / "a.mkv")) == 6 * RATE


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "aac", "webm"])
def test_a_file_that_is_cut_short_is_named(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    whole = encoded(path, 6, 48000)
    assert len(read_audio(path)) >= 6 * RATE
    path.write_bytes(whole[: len(whole) // 4 * 2])
    with pytest.warns(EarmarkWarning, match=f"a.{suffix}: .*cut short"):
        assert 2 * RATE < len(read_audio(path)) < 4 * RATE


@pytest.mark.parametrize("rate", [RATE, 44100])
def test_joined_mp3s_are_read_whole(tmp_path, rate):
    path = tmp_path / "a.mp3"
    path.write_bytes(encoded(path, 2) + encoded(path, 3, rate))
    with pytest.warns(EarmarkWarning, match="damaged"):
        assert len(read_audio(path)) == pytest.approx(5 * RATE, abs=RATE / 4)


def test_bad_packets_lose_only_themselves(tmp_path):
    path = tmp_path / "a.mp3"
    whole = encoded(path, 6)
    path.write_bytes(whole[:5000] + bytes(2400) + whole[7400:])
    with pytest.warns(EarmarkWarning, match="damaged"):
        assert len(read_audio(path)) == pytest.approx(RATE * 6 * (1 - 2400 / len(whole)), abs=RATE / 4)


def test_floats_at_the_scale_of_integers_are_refused():
    assert len(Recording([4 * sweep(1)], RATE).ahead(1)) == RATE
    with pytest.raises(EarmarkError, match="between -1 and 1"):
        Recording([32767 * sweep(1)], RATE).ahead(1)
