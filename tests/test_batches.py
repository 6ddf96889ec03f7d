"""Batches through `earmark.load`: they change nothing but the time."""

import random

import numpy as np
import pytest
import torch

import earmark
from conftest import WAV2VEC2, WHISPER
from earmark import EarmarkError, Request
from earmark.audio import read_audio
from earmark.search.evidence.frames import KEPT, HostFrames
from toys import CLIPS, EXAMPLES, NAMES, SILENCE

CALL, TERMS = read_audio(EXAMPLES / "call.flac"), EXAMPLES / "terms.txt"
TOYS = [
    *(f"nemo/{name}" for name in ("ctc_cased", "parakeet", "nemotron", "canary_flash")),
    *(f"espnet/{name}" for name in ("attention", "transducer", "owsm", "owsm_ctc")),
    *(f"llm/{name}" for name in ("qwen3_asr", "qwen3_omni", "vibevoice", "canary_qwen")),
]


def sizes_of_batches(recognizer, monkeypatch, most=None):
    sizes, stock = [], recognizer.backend.draft_batch

    def counted(pieces):
        sizes.append(len(pieces))
        if most is not None and len(pieces) > most:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return stock(pieces)

    monkeypatch.setattr(recognizer.backend, "draft_batch", counted)
    return sizes


@pytest.mark.parametrize("name", TOYS)
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_each_row_of_a_batch_gets_its_own_list(toy, name, dtype):
    from toys import espnet_toys  # noqa: F401 (the transducer's loss)

    unprompted = {"prompt": False} if name.startswith("llm") else {}
    recognizer = earmark.load(toy(name), batch_size=3, dtype=dtype, strength=3, **unprompted)
    waves, lists = [CLIPS[1], CLIPS[0], SILENCE, CLIPS[0]], [["KUBERNETES"], [], NAMES, ["GRAFANA"]]
    transcripts = recognizer.transcribe(waves, phrases_per_audio=lists)
    assert [[match.phrase for match in each.matches] for each in transcripts] == [lists[0], [], [], lists[3]]
    assert [len(each.text.split()) for each in transcripts] == [2, 3, 0, 3]


@pytest.mark.parametrize("model", [WAV2VEC2, WHISPER])
def test_long_and_short_recordings_come_out_as_they_do_alone(model, monkeypatch):
    """Whisper's later windows have prompts of their own, of different lengths."""
    pause = np.zeros(25 * 16000, np.float32)
    waves = [
        CLIPS[0],
        np.concatenate([CALL, pause, CALL]),
        CALL[:0],
        CALL,
        np.concatenate([CLIPS[1], pause, pause, CALL]),
    ]
    recognizer = earmark.load(model, TERMS, batch_size=1)
    alone, recognizer.batch_size = recognizer.transcribe(waves), 3
    sizes = sizes_of_batches(recognizer, monkeypatch)
    for together, expected in zip(recognizer.transcribe(waves), alone, strict=True):
        assert (together.text, together.draft, together.words) == (expected.text, expected.draft, expected.words)
    assert sizes[0] == 3
    assert alone[1].text.count("Kubernetes") == 2


def test_whisper_is_about_the_same_in_half_precision(recognizer):
    expected = recognizer(WHISPER).transcribe(CLIPS[0], NAMES)
    assert earmark.load(WHISPER, NAMES, dtype=torch.bfloat16).transcribe(CLIPS[0]).text == expected.text


def test_a_batch_that_runs_out_of_memory_is_split_and_later_ones_are_smaller(toy, monkeypatch):
    recognizer = earmark.load(toy("nemo/hybrid"), NAMES, batch_size=8)
    sizes = sizes_of_batches(recognizer, monkeypatch, most=2)
    assert [each.text for each in recognizer.transcribe(CLIPS * 8)] == ["the Grafana dashboards", "to Kubernetes"] * 8
    assert sizes == [8, 4, 2, 2, 4, 2, 2, 2, 2, 2, 2]
    sizes_of_batches(recognizer, monkeypatch, most=0)
    with pytest.raises(EarmarkError, match="out of memory"):
        recognizer.transcribe(CLIPS)


@pytest.mark.parametrize("batch_size", [1, 2, 7])
def test_every_request_gets_its_own_outcome_once(toy, batch_size):
    recognizer = earmark.load(toy("nemo/hybrid"), batch_size=batch_size)
    broken = np.concatenate([np.tile(CLIPS[0], 40), [np.nan]])
    kinds = [
        (Request(CLIPS[0], NAMES), "the Grafana dashboards"),
        (Request(CLIPS[1]), "to cubernetes"),
        (Request(SILENCE), ""),
        (Request("gone.wav"), "gone.wav: No such file or directory"),
        (Request(CLIPS[0], phrases=7), "phrases must be a list, not 7"),
        (Request(broken), "the audio has samples that are not numbers"),
        (EarmarkError("as given"), "as given"),
    ]
    requests, expected = zip(*random.Random(batch_size).choices(kinds, k=45), strict=True)
    outcomes = sorted((number, str(outcome)) for number, outcome in recognizer.transcribe_each(requests))
    assert outcomes == list(enumerate(expected))


def test_requests_are_taken_only_a_few_batches_ahead(toy):
    taken = []
    requests = (taken.append(number) or Request(CLIPS[1]) for number in range(10**9))
    outcomes = earmark.load(toy("nemo/hybrid"), batch_size=2).transcribe_each(requests)
    assert next(outcomes)[1].text == "to cubernetes"
    assert len(taken) <= 20
    outcomes.close()


@pytest.mark.parametrize(("setting", "cause"), [({"batch_size": 0}, "batch_size"), ({"dtype": "int8"}, "bfloat16 or")])
def test_bad_settings_are_named(setting, cause):
    with pytest.raises(EarmarkError, match=cause):
        earmark.load(WHISPER, **setting)


def test_only_the_likeliest_tokens_of_real_frames_reach_the_host():
    log_probs = torch.randn(2, 9, 1025, generator=torch.Generator().manual_seed(0)).log_softmax(-1)
    frames = HostFrames.of_padded(log_probs, torch.tensor([9, 4]))
    assert frames.values.shape == (13, KEPT)
    for row, whole in zip(frames, [log_probs[0], log_probs[1, :4]], strict=True):
        assert torch.equal(torch.from_numpy(row).topk(KEPT).values, whole.topk(KEPT).values)
        assert row.argmax(1).tolist() == whole.argmax(1).tolist()
