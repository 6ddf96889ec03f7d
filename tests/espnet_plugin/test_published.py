"""What published Whispers and ESPnet models do differently, on small ones that are saved as they are."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers as hf
import yaml
from espnet2.tasks.lm import LMTask

import earmark
from benchmarks import stock
from conftest import WHISPER
from earmark.audio import read_audio
from earmark.integration.discovery import find_backend
from earmark_espnet.whisper import WhisperSpeech2Text
from toys import CLIPS, EXAMPLES, NAMES, WRONG

CALL = read_audio(EXAMPLES / "call.flac")


def save_whisper(name, folder, model=None):
    (model or hf.WhisperForConditionalGeneration.from_pretrained(name)).save_pretrained(folder)
    hf.AutoTokenizer.from_pretrained(name).save_pretrained(folder)


def test_a_distilled_large_whisper_has_its_teachers_heads_and_128_mel_bins(tmp_path):
    small = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16}
    heads = {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
    model = hf.WhisperForConditionalGeneration(hf.WhisperConfig(**small, **heads, num_mel_bins=128, vocab_size=51866))
    model.generation_config.alignment_heads = [[7, 0], [10, 17], [25, 6]]
    save_whisper("openai/whisper-tiny", tmp_path, model)
    recognizer = earmark.load(tmp_path, NAMES, beam=1, language="en")
    recognizer.backend.decoder.max_tokens = 12
    recognizer.backend.decoder.is_silent = lambda *_: False
    transcript = recognizer.transcribe(CLIPS[1])
    assert " ".join(word.text for word in transcript.words) == " ".join(transcript.text.split()) != ""


@pytest.mark.parametrize(("name", "audio"), [(WHISPER, "call.flac"), ("openai/whisper-tiny", "anruf.flac")])
def test_a_fine_tune_with_an_old_or_no_generation_config_is_as_good(recognizer, tmp_path, name, audio):
    save_whisper(name, tmp_path)
    expected = recognizer(name).transcribe(EXAMPLES / audio).text
    (tmp_path / "generation_config.json").write_text(json.dumps({"max_length": 448, "forced_decoder_ids": [[1, None]]}))
    assert earmark.load(tmp_path).transcribe(EXAMPLES / audio).text == expected
    (tmp_path / "generation_config.json").unlink()
    assert earmark.load(tmp_path).transcribe(EXAMPLES / audio).text == expected
    for file in tmp_path.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(earmark.EarmarkError, match="has no tokenizer"):
        earmark.load(tmp_path)


def test_whisper_loads_each_weight_once(monkeypatch):
    loaded, stock_load = [], hf.PreTrainedModel.from_pretrained.__func__

    def counted(kind, *args, **kwargs):
        model, report = stock_load(kind, *args, **kwargs)
        loaded.append(model.num_parameters())
        return model, report

    whole = hf.WhisperForConditionalGeneration.from_pretrained(WHISPER).num_parameters()
    monkeypatch.setattr(hf.PreTrainedModel, "from_pretrained", classmethod(counted))
    WhisperSpeech2Text(WHISPER)
    assert sum(loaded) == whole


def test_owsm_ctc_takes_the_best_path_and_keeps_time(toy):
    recognizer = earmark.load(toy("espnet/owsm_ctc"), NAMES, strength=2)
    recognizer.backend.speech2text.beam_search.search = None  # it is never searched
    short, padded = (recognizer.transcribe(np.pad(CLIPS[0], (0, extra))) for extra in (0, 9000))
    assert short.text == "the Grafana dashboards"
    assert [word.start for word in short.words] == pytest.approx(
        [min(each.start, 1.4375) for each in padded.words], abs=1e-3
    )


@pytest.mark.parametrize("wrapper", ["state_dict", "module", None])
def test_a_checkpoint_that_espnet_reads_loads(toy, tmp_path, wrapper):
    shutil.copy(toy("espnet/attention") / "config.yaml", tmp_path)
    weights = torch.load(toy("espnet/attention") / "valid.acc.best.pth")
    torch.save(
        {wrapper: weights} if wrapper else weights, tmp_path / "a.pth", _use_new_zipfile_serialization=bool(wrapper)
    )
    assert earmark.load(tmp_path).transcribe(CLIPS[0]).text == WRONG[0]


@pytest.mark.parametrize("name", ["kamo-naoyuki/wsj", "https://zenodo.org/record/3957940/files/a.zip?download=1"])
def test_the_zoos_own_names_are_espnets(name):
    assert find_backend(name)[0].__name__ == "earmark_espnet.entry"


def test_a_packed_models_language_model_does_not_outweigh_it(toy, tmp_path):
    folder = toy("espnet/attention")
    tokens = yaml.safe_load((folder / "config.yaml").read_text())["token_list"]
    torch.save(
        stock.build_espnet(LMTask, {"token_list": tokens, "lm_conf": {"unit": 8}}, tmp_path).state_dict(),
        tmp_path / "lm.pth",
    )
    files = {"asr_model_file": str(folder / "valid.acc.best.pth"), "lm_file": "lm.pth"}
    configs = {"asr_train_config": str(folder / "config.yaml"), "lm_train_config": "config.yaml"}
    (tmp_path / "meta.yaml").write_text(yaml.safe_dump({"files": files, "yaml_files": configs}))
    recognizer = earmark.load(tmp_path)
    assert recognizer.backend.speech2text.beam_search.weights["lm"] == 0.3
    assert recognizer.transcribe(CLIPS[0]).text == WRONG[0]


def test_the_launcher_gives_a_list_to_any_script(tmp_path):
    (tmp_path / "terms.txt").write_text("Kubernetes\nPriyanka\n")
    (tmp_path / "script.py").write_text(
        "import soundfile\n"
        "from earmark_espnet.whisper import WhisperSpeech2Text\n"
        f"speech, _ = soundfile.read('{EXAMPLES / 'call.flac'}', dtype='float32')\n"
        f"print(WhisperSpeech2Text('{WHISPER}')(speech)[0][0])\n"
    )
    command = [sys.executable, "-m", "earmark_espnet", "--phrases", "terms.txt", "--set", "strength=1.5", "script.py"]
    assert "Priyanka" in subprocess.check_output(command, cwd=tmp_path, text=True)


def test_a_recipes_scoring_stage_may_leave_the_launchers_list_unused(tmp_path):
    (tmp_path / "text").write_text("to Kubernetes\n")
    stage = ["-m", "espnet2.bin.tokenize_text", "--input", "text", "--output", "-", "--token_type", "word"]
    command = [sys.executable, "-m", "earmark_espnet", "--phrases", "text", *stage]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()[-1] == "to Kubernetes"
