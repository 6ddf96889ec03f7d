import numpy as np
import pytest
import torch

from earmark import EarmarkError
from earmark.audio import stream_array, stream_audio

WAVE = np.sin(np.arange(800) / 5).astype(np.float32) / 2


def read(array, **span):
    return np.concatenate(list(stream_array(array, 100, **span)))


@pytest.mark.parametrize(
    "array",
    [
        WAVE.astype(np.float64),
        (WAVE * 2**15).astype(np.int16),
        (WAVE * 2**15).astype(np.int64),
        (WAVE * 2**31).astype(np.int32),
        (WAVE * 128 + 128).round().astype(np.uint8),
        WAVE[None],
        np.stack([WAVE, WAVE], 1),
        np.stack([WAVE, -WAVE]),
        torch.tensor(WAVE, requires_grad=True),
        torch.tensor(WAVE[None]).bfloat16(),
        torch.tensor(WAVE * 2**15).short(),
    ],
)
def test_samples_in_any_usual_form(array):
    assert read(array).dtype == np.float32
    assert np.allclose(read(array, offset=1, duration=2), WAVE[100:300], atol=0.005)


def test_one_channel_of_two():
    assert np.array_equal(read(np.stack([0 * WAVE, WAVE], 1), channel=1), WAVE)


@pytest.mark.parametrize(
    ("array", "span", "cause"),
    [
        (np.zeros((80, 300)), {}, "of shape"),
        (np.zeros((1, 2, 300)), {}, "of shape"),
        (np.array(["a"]), {}, "must be a path"),
        (WAVE, {"offset": -1}, "from 0 up"),
        (WAVE, {"duration": float("nan")}, "from 0 up"),
        (WAVE, {"offset": 9}, "past its end"),
        (WAVE, {"channel": 1}, "no channel 1"),
    ],
)
def test_what_is_no_audio_is_refused(array, span, cause):
    with pytest.raises(EarmarkError, match=cause):
        read(array, **span)


def test_a_negative_offset_names_its_file(tmp_path):
    with pytest.raises(EarmarkError, match=r"a\.wav: the offset"):
        list(stream_audio(tmp_path / "a.wav", 16000, -0.5))
