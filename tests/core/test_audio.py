import itertools
import wave

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import EarmarkError
from earmark.audio import read_audio, write_audio
from earmark.integration.pieces import Recording


def tone(rate, seconds=1.0):
    return (0.5 * np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate)).astype(np.float32)


@pytest.mark.parametrize(
    ("suffix", "rate"), [("wav", 8000), ("flac", 44100), ("mp3", 22050), ("opus", 48000), ("m4a", 32000)]
)
def test_any_format_and_rate_reads_as_the_same_tone(tmp_path, suffix, rate):
    write_audio(tmp_path / f"a.{suffix}", tone(rate), rate)
    samples = read_audio(tmp_path / f"a.{suffix}")
    assert len(samples) == pytest.approx(16000, abs=1200)
    assert np.abs(np.fft.rfft(samples, 16000)).argmax() == 440


@pytest.mark.parametrize(
    ("suffix", "rate"),
    [("wav", 8000), ("flac", 44100), ("mp3", 22050), ("opus", 48000), ("m4a", 32000), ("aac", 44100)],
)
def test_an_offset_gives_that_part_of_the_whole(tmp_path, suffix, rate):
    path, seconds = tmp_path / f"a.{suffix}", np.arange(12 * rate) / rate
    write_audio(path, 0.5 * np.sin(2 * np.pi * (200 + 60 * seconds) * seconds), rate)
    whole = read_audio(path)
    for offset in (0.5, 2.0, 7.31, 11.5):
        start = round(offset * 16000)
        assert np.allclose(read_audio(path, offset=offset, duration=1), whole[start : start + 16000], atol=0.02)
    with pytest.raises(EarmarkError, match=r"past its end, at 12\."):
        read_audio(path, offset=20)


def test_a_voice_in_one_channel_is_heard(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, 2, 16000, 0, "NONE", ""))
        file.writeframes((np.array([0 * tone(16000), tone(16000)]).T * 32767).astype("<i2").tobytes())
    assert read_audio(tmp_path / "a.wav", offset=0.25, duration=0.5) == pytest.approx(
        tone(16000)[4000:12000] / 2, abs=1e-4
    )


@pytest.mark.parametrize("content", [b"", b"not audio" * 99, b"#EXTM3U\n#EXTINF:1,\nother.wav\n"])
def test_what_is_not_audio_is_named(tmp_path, content):
    write_audio(tmp_path / "other.wav", tone(8000), 8000)
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(EarmarkError, match=r"a\.wav"):
        read_audio(tmp_path / "a.wav")


@given(st.lists(st.integers(100, 400), min_size=1, max_size=20), st.integers(1, 3000))
def test_cuts_lose_nothing_and_fall_in_pauses(lengths, block):
    samples = np.concatenate([part for length in lengths for part in (np.ones(length), np.zeros(60))])
    recording = Recording(np.split(samples, range(block, len(samples), block)), 100)
    pieces = [piece[:2] for piece in recording.pieces(25.0, 10.0)]
    assert np.array_equal(np.trim_zeros(np.concatenate([piece for _, piece in pieces])), np.trim_zeros(samples))
    assert len(pieces) == 1 if len(samples) <= 2500 else all(len(piece) <= 1000 for _, piece in pieces)
    assert all(piece[-1] == 0 for _, piece in pieces)
    assert all(
        start + len(piece) / 100 == pytest.approx(later) for (start, piece), (later, _) in itertools.pairwise(pieces)
    )


def test_what_is_put_back_begins_the_next_piece():
    samples, kept = np.arange(1.0, 5001) / 5000, []
    recording = Recording([samples], 100, offset=7.0)
    for piece in recording.pieces(10.0, 10.0):
        assert piece.start == pytest.approx(7 + (5000 * piece.samples[0] - 1) / 100)
        kept.append(piece.samples[:300])
        recording.put_back(piece.samples[300:])
    assert np.array_equal(np.concatenate(kept), samples)
