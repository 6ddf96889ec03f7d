import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from nemo.collections.asr.models import ASRModel
from nemo.collections.asr.models.aed_multitask_models import MultiTaskTranscriptionConfig
from omegaconf import OmegaConf, open_dict

import earmark_nemo
from conftest import WAV2VEC2, undo
from earmark import EarmarkError, Phrase
from earmark.audio import read_audio, write_audio
from systems import BEAM, Nemo, NemoStream
from toys import CLIPS, EXAMPLES, NAMES, RIGHT

TWO_WORDS = Phrase("Gra Fana Inc", sounds_like=["grafana"])


def test_wav2vec2_gives_the_log_probabilities_of_transformers_in_any_batch():
    from transformers import AutoProcessor, Wav2Vec2ForCTC

    values = AutoProcessor.from_pretrained(WAV2VEC2)(CLIPS[1], sampling_rate=16000, return_tensors="pt")
    with torch.no_grad():
        expected = Wav2Vec2ForCTC.from_pretrained(WAV2VEC2)(**values).logits[0].log_softmax(-1).roll(-1, 1)
    results = earmark_nemo.from_huggingface(WAV2VEC2).transcribe(CLIPS, return_hypotheses=True, verbose=False)
    assert torch.allclose(results[1].y_sequence, expected, atol=2e-3)


def test_wav2vec2_comes_back_from_a_file_with_its_list(tmp_path):
    model = earmark_nemo.attach(earmark_nemo.from_huggingface(WAV2VEC2), phrases=EXAMPLES / "terms.txt")
    model.save_to(str(tmp_path / "a.nemo"))
    (result,) = earmark_nemo.restore_from(tmp_path / "a.nemo").transcribe(
        [str(EXAMPLES / "call.flac")], timestamps=True
    )
    (word,) = (word for word in result.timestamp["word"] if word["word"] == "Kubernetes")
    assert 3.9 < word["start"] < word["end"] < 5.1


@pytest.mark.parametrize("name", ["ctc_characters", "ctc_cased", "rnnt_characters", "tdt_cased", "hybrid"])
def test_timestamps_agree_with_the_text(toy, name):
    model = Nemo(toy, name).model
    (plain,) = model.transcribe(CLIPS[:1], timestamps=True)
    (biased,) = earmark_nemo.attach(model, [TWO_WORDS]).to("cpu").transcribe(CLIPS[:1], timestamps=True)
    words = biased.timestamp["word"]
    assert "Gra Fana Inc" in biased.text
    assert [word["word"] for word in words] == biased.text.split()
    assert " ".join(segment["segment"] for segment in biased.timestamp["segment"]) == biased.text
    assert "grafana" in "".join("".join(char["char"]) for char in biased.timestamp["char"]).lower()
    assert (words[1]["start"], words[3]["end"]) == pytest.approx(
        [plain.timestamp["word"][1][key] for key in ("start", "end")], abs=0.13
    )
    assert [match.phrase for match in biased.matches] == ["Gra Fana Inc"]


@pytest.mark.parametrize("name", ["rnnt_characters", "tdt_cased", "hybrid", "canary"])
def test_confidence_agrees_with_the_text(toy, name):
    system = Nemo(toy, name)
    earmark_nemo.attach(system.model, [TWO_WORDS])
    confidence = dict.fromkeys(
        ["preserve_frame_confidence", "preserve_token_confidence", "preserve_word_confidence"], True
    )
    system.change(strategy="greedy_batch", confidence_cfg=confidence)
    (result,) = system.model.transcribe(CLIPS[:1], return_hypotheses=True)
    assert "Gra Fana Inc" in result.text
    assert len(result.token_confidence) == len(result.y_sequence)
    assert len(result.word_confidence) == len(result.words)


@pytest.mark.parametrize(
    ("name", "strategy"), [("hybrid", "malsd_batch"), ("ctc_characters", "beam_batch"), ("canary", "beam")]
)
def test_an_n_best_list_starts_with_the_biased_text(toy, name, strategy):
    system = Nemo(toy, name, strategy, **BEAM)
    earmark_nemo.attach(system.model, NAMES)
    (best,) = system.texts(CLIPS[:1])
    system.change(beam={"return_best_hypothesis": False})
    decoding, captured = system.model.decoding, []
    if name == "ctc_characters":  # stock `transcribe` fails on a CTC n-best list
        signal = torch.from_numpy(CLIPS[0])[None]
        captured = decoding.ctc_decoder_predictions_tensor(
            *system.model(input_signal=signal, input_signal_length=torch.tensor([23_000]))[:2]
        )
    (hypotheses,) = captured or system.model.transcribe(CLIPS[:1])
    assert "Grafana" in best
    assert len(hypotheses) > 1
    assert hypotheses[0].text == best


@pytest.mark.parametrize(
    ("name", "strategy"), [("hybrid", "malsd_batch"), ("tdt_cased", "malsd_batch"), ("canary", "beam")]
)
def test_the_rewards_alone_steer_a_beam_with_a_list_for_each_utterance(toy, name, strategy):
    system = Nemo(toy, name, strategy, **BEAM)
    earmark_nemo.attach(system.model, verify=False, strength=0.5)
    first, second = system.texts([CLIPS[0]] * 2, phrases_per_audio=[["Kubernetes"], ["Grafana"]])
    assert "gravana" in first.lower()
    assert "Grafana" in second


def test_a_strategy_that_cannot_be_biased_is_an_error(toy):
    system = Nemo(toy, "hybrid")
    earmark_nemo.attach(system.model, NAMES, verify=False)
    with pytest.raises(EarmarkError, match="would ignore the list"):
        system.texts(CLIPS)
    system.change(strategy="alsd")
    with pytest.raises(EarmarkError, match=r'"alsd".*greedy_batch'):
        system.texts(CLIPS)
    with pytest.raises(EarmarkError, match="greedy_batch"):
        earmark_nemo.attach(earmark_nemo.detach(system.model), NAMES)


def test_a_calls_list_adds_to_the_attached_one_and_counts_are_checked(toy):
    system = Nemo(toy, "hybrid")
    earmark_nemo.attach(system.model, NAMES[0])
    assert system.texts(CLIPS, phrases=NAMES[1], batch_size=1) == ["the Grafana dashboards", "to Kubernetes"]
    for lists in ([[]], [[], [], []], NAMES):
        with pytest.raises(EarmarkError, match="phrases_per_audio"):
            system.texts(CLIPS, phrases_per_audio=lists)


@pytest.mark.parametrize("name", ["ctc_characters", "hybrid"])
def test_a_stream_settles_and_keeps_its_corrections(toy, name, monkeypatch):
    monkeypatch.setattr("earmark.search.correction.streams.longest_run", lambda _: 0)  # so that three words settle
    system = NemoStream(toy, name)
    earmark_nemo.attach(system.model)
    steps = [result for (result,) in system.partial_results(CLIPS[:1], phrases=NAMES)]
    assert len(steps) > 5
    assert steps[-1].text.startswith("the Grafana dashboard")
    assert [match.replaced for match in steps[-1].matches] == ["gravana"]
    earmark_nemo.detach(system.model)
    assert [undo(step) for step in steps] == [result.text for (result,) in system.partial_results(CLIPS[:1])]


@pytest.mark.parametrize("timestamps", [False, True])
def test_canary_reports_its_edits_after_it_has_joined_a_recordings_chunks(toy, tmp_path, timestamps):
    model, paths = Nemo(toy, "canary").model, [str(tmp_path / f"{name}.wav") for name in "ab"]
    object.__setattr__(model, "timestamps_asr_model", Nemo(toy, "ctc_cased").model)
    for path, clip in zip(paths, CLIPS, strict=True):
        write_audio(Path(path), clip, 16000)

    def transcribe(**lists):
        config = MultiTaskTranscriptionConfig(batch_size=1, verbose=False)
        return model.transcribe(paths, timestamps=timestamps, override_config=config, **lists)

    plain = [result.text for result in transcribe()]
    earmark_nemo.attach(model)
    for lists in ({"phrases": NAMES}, {"phrases_per_audio": [NAMES[:1], NAMES[1:]]}):
        results = transcribe(**lists)
        assert [[match.phrase for match in result.matches] for result in results] == [NAMES[:1], NAMES[1:]]
        assert [undo(result) for result in results] == [result.draft for result in results] == plain


def test_a_ctc_models_confidence_agrees_with_the_text(toy):
    system = Nemo(toy, "ctc_cased")
    earmark_nemo.attach(system.model, [TWO_WORDS])
    confidence = dict.fromkeys(
        ["preserve_frame_confidence", "preserve_token_confidence", "preserve_word_confidence"], True
    )
    system.change(compute_timestamps=True, confidence_cfg=confidence)
    (result,) = system.model.transcribe(CLIPS[:1], return_hypotheses=True)
    assert result.text == "The Gra Fana Inc Dashboards."
    assert (len(result.word_confidence), len(result.token_confidence)) == (5, len(result.timestamp["char"]))


def test_a_hook_that_is_gone_is_named(toy, monkeypatch):
    model = Nemo(toy, "hybrid").model
    monkeypatch.delattr(type(model.joint), "joint_after_projection")
    for base in type(model.joint).__mro__[1:]:
        monkeypatch.delattr(base, "joint_after_projection", raising=False)
    with pytest.raises(EarmarkError, match=r"nemo_toolkit \d.*joint_after_projection"):
        earmark_nemo.attach(model, NAMES)


def test_a_block_is_read_saved_and_ignored_by_stock_nemo(toy, tmp_path):
    (tmp_path / "terms.txt").write_text("Grafana\n${oc.env:HOME}\n")
    model = Nemo(toy, "hybrid").model
    with open_dict(model.cfg):
        model.cfg.biasing = {"phrases": str(tmp_path / "terms.txt"), "strenght": 2}
    with pytest.raises(EarmarkError, match='"strenght"'):
        earmark_nemo.attach(model)
    with open_dict(model.cfg):
        model.cfg.biasing.strength = model.cfg.biasing.pop("strenght")
    earmark_nemo.attach(model).save_to(str(tmp_path / "a.nemo"))
    (tmp_path / "terms.txt").unlink()

    stock = ASRModel.restore_from(str(tmp_path / "a.nemo"))
    assert stock.transcribe(CLIPS[:1])[0].text != RIGHT[0]
    stock.save_to(str(tmp_path / "b.nemo"))
    restored = earmark_nemo.restore_from(tmp_path / "b.nemo")
    assert restored.transcribe(CLIPS[:1])[0].text == "the Grafana dashboards"
    assert (restored.attachment.phrases.texts[1], restored.attachment.options.strength) == ("${oc.env:HOME}", 2)


def test_the_launcher_runs_a_script_with_the_block_in_effect(toy, tmp_path):
    config = ASRModel.restore_from(toy("nemo/hybrid"), return_config=True)
    with open_dict(config):
        config.biasing = {"phrases": NAMES}
    OmegaConf.save(config, tmp_path / "config.yaml")
    write_audio(tmp_path / "a.wav", CLIPS[0], 16000)
    assert np.allclose(read_audio(tmp_path / "a.wav"), CLIPS[0], atol=1e-4)
    (tmp_path / "script.py").write_text(
        "import sys\n"
        "from nemo.collections.asr.models import ASRModel\n"
        "if __name__ == '__main__':\n"
        "    print(ASRModel.restore_from(sys.argv[1], sys.argv[2]).transcribe(['a.wav'])[0].text)\n"
    )
    command = [sys.executable, "-m", "earmark_nemo", "script.py", toy("nemo/hybrid"), tmp_path / "config.yaml"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()[-1] == "the Grafana dashboards"
