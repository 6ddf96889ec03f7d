import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from nemo.collections.asr.models import ASRModel
from omegaconf import open_dict

import earmark
import earmark_nemo
from conftest import TESTS, WAV2VEC2, write_rows
from earmark.adapters.baleen import choose_layers
from earmark.audio import write_audio
from earmark_nemo.frozen import keep_frozen
from systems import Nemo, NemoStream
from toys import CLIPS, NAMES, RIGHT

SMALL = {"text_model": "google-t5/t5-small", "text_layer": 1, "size": 32}
RECIPE = TESTS.parent / "recipes/nemo"


def with_new_adapter(model, method="baleen"):
    with open_dict(model.cfg):
        model.cfg.biasing = {method: SMALL}
    return earmark_nemo.attach(model, strength=0)


def random_adapter(model, folder, method="baleen", size=1.5):
    """A folder whose adapter has a large effect."""
    torch.manual_seed(0)
    module = with_new_adapter(model, method).injection.module
    torch.nn.init.normal_(module.scales if method == "baleen" else module.output.weight, std=size)
    model.injection.save(folder)
    with open_dict(earmark_nemo.detach(model).cfg):
        del model.cfg.biasing
    return str(folder)


def log_probs(model, waves, **lists):
    return [result.y_sequence for result in model.transcribe(waves, return_hypotheses=True, verbose=False, **lists)]


def test_the_layer_sets_are_the_papers():
    sets = [choose_layers(name, 17) for name in ("late", "midlate", "uniform", "all")]
    assert sets == [[13, 14, 15, 16], [10, 12, 14, 16], [4, 8, 12, 16], list(range(17))]


@pytest.mark.parametrize("method", ["baleen", "logit_attention"])
def test_before_training_the_output_is_the_stock_models(toy, method):
    model = Nemo(toy, "ctc_characters").model
    stock = log_probs(model, CLIPS)
    assert all(map(torch.equal, log_probs(with_new_adapter(model, method), CLIPS, phrases=NAMES), stock))
    assert [
        key for key, value in model.named_parameters() if value.requires_grad and "biasing_adapter" not in key
    ] == []


@pytest.mark.parametrize(
    ("name", "method"), [("ctc_characters", "baleen"), (WAV2VEC2, "baleen"), ("ctc_cased", "logit_attention")]
)
def test_each_utterance_gets_its_own_lists_effect_and_an_empty_list_none(toy, tmp_path, name, method):
    model, waves = Nemo(toy, name).model, [CLIPS[1]] * 3
    (stock,) = log_probs(model, waves[:1])
    earmark_nemo.attach(model, adapter=random_adapter(model, tmp_path, method), strength=0)
    empty, first, second = log_probs(model, waves, phrases_per_audio=[[], NAMES, ["Oslo"]])
    assert torch.allclose(empty, stock, atol=1e-3)
    assert torch.allclose(first, log_probs(model, waves[:1], phrases=NAMES[::-1])[0], atol=1e-2)
    assert not torch.allclose(first, second, atol=1e-2)
    assert torch.equal(log_probs(earmark_nemo.detach(model), waves[:1])[0], stock)


def test_equation_2_adds_one_offset_to_every_frame(toy, tmp_path):
    model, seen = Nemo(toy, "ctc_characters").model, []
    adapter = random_adapter(model, tmp_path)
    model.encoder.layers[0].register_forward_hook(lambda *call: seen.append(call[2]))
    module = earmark_nemo.attach(model, NAMES, adapter=adapter).injection.module
    model.encoder.layers[0].register_forward_hook(lambda *call: seen.append(call[2]))
    model.transcribe(CLIPS[:1])
    expected = module.scales[0] * (module.maps[0].weight @ module.bottleneck([NAMES])[0].mean(0) + module.maps[0].bias)
    assert torch.allclose(seen[1] - seen[0], expected.expand_as(seen[0]), atol=1e-4)


def test_a_stream_gets_the_offsets_too(toy, tmp_path):
    system = NemoStream(toy, "ctc_characters")
    stock = system.texts(CLIPS[:1])
    earmark_nemo.attach(system.model, adapter=random_adapter(system.model, tmp_path, size=20), strength=0)
    assert system.texts(CLIPS[:1], phrases=["Oslo"]) != system.texts(CLIPS[:1]) == stock


def test_an_adapter_travels_in_a_nemo_file_and_refuses_another_model(toy, tmp_path):
    model = Nemo(toy, "ctc_characters").model
    adapter = random_adapter(model, tmp_path / "adapter")
    earmark_nemo.attach(model, NAMES, adapter=adapter).save_to(str(tmp_path / "a.nemo"))
    assert torch.equal(log_probs(earmark_nemo.restore_from(tmp_path / "a.nemo"), CLIPS)[0], log_probs(model, CLIPS)[0])
    assert "gravana" in ASRModel.restore_from(str(tmp_path / "a.nemo")).transcribe(CLIPS[:1])[0].text
    with pytest.raises(earmark.EarmarkError, match="not for this model"):
        earmark_nemo.attach(Nemo(toy, "ctc_cased").model, adapter=adapter)


@pytest.mark.parametrize(
    ("name", "suffix"), [("ctc_characters", "nemo"), ("ctc_characters", "onnx"), (WAV2VEC2, "onnx")]
)
def test_an_export_needs_no_earmark(toy, earmark_cli, tmp_path, name, suffix):
    model, wave = Nemo(toy, name).model, torch.from_numpy(CLIPS[0])[None]
    adapter = random_adapter(model, tmp_path / "adapter")
    (expected,) = log_probs(earmark_nemo.attach(model, NAMES, adapter=adapter, strength=0), CLIPS[:1])
    Path("terms.txt").write_text("\n".join(NAMES))
    source = name if name == WAV2VEC2 else toy(f"nemo/{name}")
    assert (
        earmark_cli(
            "export", "--model", source, "--adapter", adapter, "--phrases", "terms.txt", "--output", f"a.{suffix}"
        )[0]
        == 0
    )
    if suffix == "nemo":
        (exported,) = log_probs(ASRModel.restore_from("a.nemo"), CLIPS[:1])
    else:
        features, length = model.eval().preprocessor(input_signal=wave, length=torch.tensor([wave.shape[1]]))
        inputs = {"samples": wave} if name == WAV2VEC2 else {"audio_signal": features, "length": length}
        exported = onnxruntime.InferenceSession("a.onnx").run(
            None, {key: value.numpy() for key, value in inputs.items()}
        )[0][0]
    assert np.allclose(np.exp(exported[: len(expected)]), expected.exp(), atol=1e-2)


@pytest.fixture
def recipe(toy, tmp_path):
    """The command that trains the small recipe on two clips."""
    for name, clip in zip("ab", CLIPS, strict=True):
        write_audio(tmp_path / f"{name}.wav", clip, 16000)
    rows = [
        {
            "audio_filepath": f"{name}.wav",
            "duration": len(clip) / 16000,
            "text": text,
            "keywords": [keyword],
            "hard_negatives": ["Oslo"],
        }
        for name, clip, text, keyword in zip("ab", CLIPS, RIGHT, NAMES, strict=True)
    ]
    for split in ("train", "dev"):
        write_rows(tmp_path / f"{split}.jsonl", rows * 2)
    settings = [f"base_model={toy('nemo/hybrid')}", "corpus=.", "model.optim.lr=0.02", "trainer.val_check_interval=10"]
    settings += [f"real_speech.{split}.source={split}.jsonl" for split in ("train", "dev")]
    settings += ["model.train_ds.batch_size=2"]
    return [
        RECIPE / "train.py",
        RECIPE / "small.yaml",
        *settings,
        "adapter.size=32",
        "warm_up=20",
    ]


def test_the_recipe_resumes_after_a_kill_learns_and_leaves_the_backbone_alone(toy, recipe, tmp_path):
    command, run = [sys.executable, *recipe, "trainer.max_steps=80"], tmp_path / "exp/baleen"
    with subprocess.Popen(command, cwd=tmp_path) as first:
        while first.poll() is None and not (
            list(run.glob("checkpoints/*-last.ckpt")) and not list(run.glob("checkpoints/*unfinished"))
        ):
            time.sleep(0.02)
        os.kill(first.pid, signal.SIGKILL)
    assert (
        "Restored all states"
        in subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stderr
    )
    trained = torch.load(next(run.glob("checkpoints/*-last.ckpt")), weights_only=False)["state_dict"]
    assert all(torch.equal(trained[key], value) for key, value in Nemo(toy, "hybrid").model.state_dict().items())
    recognizer = earmark.load(toy("nemo/hybrid"), adapter=run / "adapter", strength=0)
    assert ["Grafana" in recognizer.transcribe(CLIPS[0], phrases).text for phrases in (NAMES[:1], [])] == [True, False]


def test_two_processes_train_under_the_launcher_with_lhotse(recipe, tmp_path):
    lhotse = ["model.train_ds.use_lhotse=true", "model.train_ds.num_workers=0", "trainer.use_distributed_sampler=false"]
    devices = ["trainer.devices=2", "trainer.accelerator=cpu", "trainer.max_steps=2", "trainer.val_check_interval=1"]
    subprocess.run(
        [sys.executable, "-m", "earmark_nemo", *recipe, *lhotse, *devices], cwd=tmp_path, check=True, timeout=300
    )
    assert (tmp_path / "exp/baleen/adapter/adapter.json").exists()


def test_each_utterance_of_a_batch_has_its_own_choice_of_a_space_at_the_end(monkeypatch):
    model = with_new_adapter(earmark_nemo.from_huggingface(WAV2VEC2)).train()
    letter, space, blank = *map(model.decoder.vocabulary.index, "a "), len(model.decoder.vocabulary)
    paths = torch.tensor([[letter, space], [letter, blank], [letter, blank]])
    log_probs = (20.0 * torch.nn.functional.one_hot(paths)).log_softmax(-1).requires_grad_()
    monkeypatch.setattr(model, "forward", lambda **_: (log_probs, torch.tensor([2, 2, 1])))
    tokens, lengths = torch.tensor([[letter, 0], [letter, 0], [letter, letter]]), torch.tensor([1, 1, 2])
    loss = model._forward((None, None, tokens, lengths), [["Oslo"]] * 3)[0]
    loss.backward()
    assert loss < 0.01  # and the third, which has too few frames, is passed over
    assert log_probs.grad.isfinite().all()


def test_what_is_frozen_is_computed_once_and_a_second_model_does_not_get_it(tmp_path):
    model = earmark_nemo.from_huggingface(WAV2VEC2)
    (stock,), convolutions, calls = log_probs(model, CLIPS[:1]), model.encoder.backbone.feature_extractor, []
    convolutions.conv_layers[0].register_forward_hook(lambda *_: calls.append(1))
    keep_frozen(model, tmp_path)
    first, second = (log_probs(model, CLIPS[:1])[0] for _ in range(2))
    assert (len(calls), torch.equal(first, second)) == (1, True)
    assert torch.allclose(first.exp(), stock.exp(), atol=0.02)
    del convolutions.forward
    convolutions.conv_layers[3].conv.weight.data.neg_()
    keep_frozen(model, tmp_path)
    assert not torch.equal(log_probs(model, CLIPS[:1])[0], first)


def test_wav2vec2s_own_transcript_costs_it_little_though_it_ends_on_a_space():
    model = with_new_adapter(earmark_nemo.from_huggingface(WAV2VEC2))
    (heard,) = model.transcribe([CLIPS[1]], verbose=False)
    tokens = torch.tensor([[model.decoder.vocabulary.index(letter) for letter in heard.text.strip()]])
    batch = torch.from_numpy(CLIPS[1])[None], torch.tensor([len(CLIPS[1])]), tokens, torch.tensor([tokens.shape[1]])
    assert model.train()._forward(batch, [["Oslo"]])[0] < 4


def test_the_warm_up_needs_pieces(toy):
    with pytest.raises(earmark.EarmarkError, match="text_model: pieces"):
        with_new_adapter(ASRModel.restore_from(toy("nemo/hybrid"))).warm_up(1)
