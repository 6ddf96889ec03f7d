"""What NVIDIA's and Meta's published models do differently, on tiny ones of their shapes."""

import json
import shutil
import subprocess
import sys

import pytest
import transformers as hf
from nemo.collections.asr.models import ASRModel
from nemo.collections.asr.models.aed_multitask_models import MultiTaskTranscriptionConfig
from safetensors.torch import save_file

import earmark
import earmark_nemo
from conftest import undo, write_rows
from earmark import EarmarkError, Phrase
from earmark.audio import write_audio
from earmark.integration import discovery
from systems import Nemo
from toys import CLIPS, NAMES


@pytest.fixture
def manifest(tmp_path):
    for name, clip in zip("ab", CLIPS, strict=True):
        write_audio(tmp_path / f"{name}.wav", clip, 16000)
    lists = [("b", {"phrases": ["KUBERNETES"]}), ("a", {}), ("a", {"phrases": [{"phrase": "GRAFANA", "weight": 2}]})]
    rows = [{"audio_filepath": str(tmp_path / f"{name}.wav"), "duration": 9, "text": "", **own} for name, own in lists]
    write_rows(tmp_path / "rows.json", rows)
    return str(tmp_path / "rows.json")


def phrases_in(results):
    return [[match.phrase for match in result.matches] for result in results]


@pytest.mark.parametrize("name", ["ctc_characters", "parakeet", "canary"])
def test_a_manifests_rows_bring_their_own_lists(toy, manifest, name):
    model = earmark_nemo.attach(Nemo(toy, name).model, strength=2)
    assert phrases_in(model.transcribe(manifest, batch_size=2)) == [["KUBERNETES"], [], ["GRAFANA"]]
    given = model.transcribe([manifest], phrases_per_audio=[[], ["Grafana"], []])
    assert phrases_in(given) == [["KUBERNETES"], ["Grafana"], ["GRAFANA"]]


def test_canary_keeps_its_aligner_when_it_is_saved(toy, manifest, tmp_path):
    model = earmark_nemo.attach(Nemo(toy, "canary").model, ["Okonkwo"], strength=2)
    object.__setattr__(model, "timestamps_asr_model", Nemo(toy, "ctc_cased").model)
    model.save_to(str(tmp_path / "a.nemo"))
    earmark_nemo.restore_from(tmp_path / "a.nemo").save_to(str(tmp_path / "a.nemo"))
    assert ASRModel.restore_from(str(tmp_path / "a.nemo")).timestamps_asr_model is not None
    config = MultiTaskTranscriptionConfig(batch_size=1, verbose=False)
    results = earmark_nemo.restore_from(tmp_path / "a.nemo").transcribe(
        manifest, timestamps=True, override_config=config
    )
    assert phrases_in(results) == [["KUBERNETES"], [], ["GRAFANA"]]
    assert [word["word"] for word in results[0].timestamp["word"]] == ["To", "KUBERNETES."]


def test_canarys_times_stay_out_of_its_matches(toy, tmp_path):
    write_audio(tmp_path / "a.wav", CLIPS[0], 16000)
    listed = ["Grafana Dashboards", Phrase("THE", replaces=["the gravana dashboards today"])]
    model = earmark_nemo.attach(Nemo(toy, "canary_flash").model, listed, strength=2)
    (timed,) = model.transcribe([str(tmp_path / "a.wav")], timestamps=True)
    assert (timed.text, undo(timed)) == ("The Grafana Dashboards.", "The Gravana Dashboards.")
    assert [(word["word"], word["start_offset"]) for word in timed.timestamp["word"]][1] == ("Grafana", 4)
    for phrase in ("GRAVANA DASHBOARDS", Phrase("X", replaces=["the gravana"])):
        (raw,) = model.transcribe([str(tmp_path / "a.wav")], timestamp="yes", phrases=[phrase])
        assert raw.text.count("<|") == raw.draft.count("<|") == 6


@pytest.mark.parametrize("name", ["nemo/canary_flash", "nemo/nemotron"])
def test_a_multilingual_model_is_told_its_language_and_its_tags_are_left_out(toy, name):
    english, german = (earmark.load(toy(name), NAMES, language=language, strength=2) for language in (None, "de"))
    assert english.transcribe(CLIPS[1]).text == "To Kubernetes."
    told = [each.backend._told(each.backend.language) for each in (english, german)]
    assert told == [(None, 101), (None, 9)] if "nemotron" in name else german.backend.tokens[told[1][0][3]] == "<|de|>"
    with pytest.raises(EarmarkError, match='no language "fr"'):
        earmark.load(toy(name), language="fr")


def test_a_repository_with_a_config_and_an_archive_is_nemos(toy, tmp_path, monkeypatch):
    shutil.copy(toy("nemo/nemotron"), tmp_path / "streaming-0.6a.nemo")
    (tmp_path / "config.json").write_text(json.dumps({"architectures": ["ParakeetForCTC"], "model_type": "parakeet"}))
    monkeypatch.setattr("huggingface_hub.list_repo_files", lambda _: [file.name for file in tmp_path.iterdir()])
    for module in ("huggingface_hub", "earmark_nemo.backend"):
        monkeypatch.setattr(f"{module}.hf_hub_download", lambda _, file: tmp_path / file)
    discovery._on_the_hub.cache_clear()
    for name in (tmp_path, "someone/nemotron"):
        assert earmark.load(name).transcribe(CLIPS[1]).text == "To Cubernetes."


def test_a_word_of_a_tdt_lasts_as_long_as_its_last_token(toy):
    recognizer = earmark.load(toy("nemo/parakeet"))
    short = recognizer.transcribe(CLIPS[1])
    search = recognizer.backend.model.decoding.decoding.decoding_computer
    stock = search.torch_impl

    def with_a_long_end(**arguments):
        found, state = stock(**arguments)
        found.token_durations[0, : found.current_lengths[0]] = 3
        return found, state

    search.torch_impl = with_a_long_end
    assert recognizer.transcribe(CLIPS[1]).words[0].end == pytest.approx(short.words[0].end + 2 * 0.08)
    assert short.text == "To Cubernetes."


def test_a_word_whose_space_is_a_token_by_itself_is_weighed_with_that_space(toy):
    """Without it the phrase could not be written as the model learned to, and did better in the place of two words."""
    assert earmark.load(toy("nemo/tdt_cased"), NAMES, strength=2).transcribe(CLIPS[1]).text == "To Kubernetes."


def test_mms_loads_the_output_layer_of_its_language(tmp_path):
    letters = {"eng": "ab", "deu": "äöü", "cmn-script_simplified": "一", "cmn-script_traditional": "壹"}
    vocabs = {
        code: {t: i for i, t in enumerate(["<pad>", "<s>", "</s>", "<unk>", "|", *own])}
        for code, own in letters.items()
    }
    (tmp_path / "vocab.json").write_text(json.dumps(vocabs))
    hf.Wav2Vec2CTCTokenizer(tmp_path / "vocab.json", target_lang="eng").save_pretrained(tmp_path)
    hf.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path)
    small = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "conv_dim": [8] * 7}
    for code in ("deu", "eng"):  # each writes its last letter, whatever it hears
        config = hf.Wav2Vec2Config(**small, vocab_size=len(vocabs[code]), adapter_attn_dim=4, do_stable_layer_norm=True)
        model = hf.Wav2Vec2ForCTC(config)
        model.lm_head.bias.data[-1] = 50
        save_file(
            {key: value.data for key, value in model._get_adapters().items()}, tmp_path / f"adapter.{code}.safetensors"
        )
    model.save_pretrained(tmp_path)
    written = {
        language: earmark.load(tmp_path, language=language).transcribe(CLIPS[1]).text
        for language in (None, "de", "deu")
    }
    assert written == {None: "b", "de": "ü", "deu": "ü"}
    with pytest.raises(EarmarkError, match="cmn-script_simplified, cmn-script_traditional"):
        earmark.load(tmp_path, language="cmn")


@pytest.mark.parametrize("rows", [1, 12])
def test_a_batch_costs_a_transducer_two_calls_whatever_its_size(toy, rows):
    recognizer = earmark.load(toy("nemo/nemotron"), NAMES, batch_size=rows, strength=2)
    joint, calls = recognizer.backend.model.joint, []
    joint.joint_net.register_forward_hook(lambda *_: calls.append(1))
    assert [each.text for each in recognizer.transcribe([CLIPS[1]] * rows)] == ["To Kubernetes."] * rows
    with_list, recognizer.phrases = len(calls), earmark.PhraseList()
    recognizer.transcribe([CLIPS[1]] * rows)
    assert with_list - (len(calls) - with_list) == 2  # for the doubts of the drafts, and for the candidates


def launch(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "earmark_nemo", *map(str, arguments)], cwd=folder, capture_output=True, text=True
    )


def test_the_launcher_gives_a_list_to_a_pretrained_model(toy, manifest, tmp_path):
    (tmp_path / "terms.txt").write_text("Grafana\n")
    (tmp_path / "script.py").write_text(
        "import sys\n"
        "from nemo.collections.asr.models import ASRModel\n"
        "print([each.text for each in ASRModel.restore_from(sys.argv[1]).transcribe(sys.argv[2])])\n"
        "sys.exit(0)\n"
    )
    done = launch(tmp_path, "--phrases", "terms.txt", "--set=strength=2", "script.py", toy("nemo/parakeet"), manifest)
    assert done.returncode == 0
    assert done.stdout.splitlines()[-1] == str(["To KUBERNETES.", "The Grafana Dashboards.", "The GRAFANA Dashboards."])


def test_a_script_that_never_uses_its_list_fails(toy, tmp_path):
    (tmp_path / "terms.txt").write_text("Grafana\n")
    code = f"from nemo.collections.asr.models import ASRModel; ASRModel.restore_from('{toy('nemo/hybrid')}')"
    done = launch(tmp_path, "--phrases", "terms.txt", "-c", code)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("earmark: the list was never used")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--phrases", "gone.txt"], "gone.txt: No such file"), (["--set", "strenght=2"], 'did you mean "strength"')],
)
def test_a_launchers_bad_argument_gets_one_line(tmp_path, arguments, cause):
    done = launch(tmp_path, *arguments, "-c", "pass")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr
