import subprocess
import sys

import pytest
import torch
from espnet2.legacy.nets.batch_beam_search import BatchBeamSearch
from omegaconf import OmegaConf

import earmark_espnet
from earmark import EarmarkError
from earmark.audio import write_audio
from earmark_espnet.inference import read_utt2phrases
from systems import Espnet
from toys import CLIPS, NAMES, WRONG


def test_the_scorer_works_in_a_stock_beam_search(toy):
    speech2text = Espnet(toy, "attention").model
    model, scorer = speech2text.asr_model, earmark_espnet.BiasingScorer(NAMES, speech2text.asr_model.token_list)
    scorers, weights = {"decoder": model.decoder, "biasing": scorer}, {"decoder": 1.0, "biasing": 1.0}
    search = BatchBeamSearch(scorers, weights, 4, len(model.token_list), model.sos, model.eos)
    with torch.no_grad():
        best = search(model.encode(torch.from_numpy(CLIPS[1])[None], torch.tensor([len(CLIPS[1])]))[0][0])[0]
    assert scorer.respell(speech2text._hyps_to_results([best])[0][0]) == "to Kubernetes"
    assert best.scores["biasing"] > 3


def test_the_scorer_needs_an_end_token():
    with pytest.raises(EarmarkError, match="eos="):
        earmark_espnet.BiasingScorer(NAMES, ["a", "b"])


def test_a_search_that_cannot_be_biased_is_an_error(toy):
    with pytest.raises(EarmarkError, match="time_sync"):
        earmark_espnet.attach(Espnet(toy, "attention", time_sync=True).model, NAMES)


def test_a_hook_that_is_gone_is_named(toy, monkeypatch):
    speech2text = Espnet(toy, "attention").model
    monkeypatch.delattr(type(speech2text), "_batch_decode_padded")
    with pytest.raises(EarmarkError, match=r"espnet \d+ has no Speech2Text._batch_decode_padded"):
        earmark_espnet.attach(speech2text, NAMES)


def test_each_row_keeps_its_list_when_a_batch_runs_out_of_memory(toy):
    system = Espnet(toy, "attention", beam_size=4)
    encode, sizes = system.model.asr_model.encode, []

    def encode_two_at_most(speech, speech_lengths):
        sizes.append(len(speech))
        if len(speech) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return encode(speech, speech_lengths)

    system.model.asr_model.encode = encode_two_at_most
    system.attach()
    spellings = ["KUBERNETES", "GRAFANA", "Kübernetes", "Grafána"]
    texts = system.texts([CLIPS[1], CLIPS[0]] * 2, phrases_per_audio=[[name] for name in spellings])
    assert sizes == [4, 2, 2]
    assert [text.split()[1] for text in texts] == spellings


def test_shallow_fusion_takes_the_place_of_correction(toy):
    system = Espnet(toy, "attention", beam_size=4, ctc_weight=0.0)
    system.attach(NAMES, verify=False)
    (transcript,) = system.transcripts(CLIPS[1:])
    assert (transcript.text, transcript.draft) == ("to Kubernetes", "to kubernetes")


def test_tokens_and_an_n_best_list_agree_with_the_text(toy):
    speech2text = earmark_espnet.attach(
        Espnet(toy, "transducer", beam_size=3, nbest=3, transducer_conf={"nbest": 3}).model, NAMES
    )
    results = speech2text(CLIPS[0])
    assert results[0][0] == "the Grafana dashboards"
    assert all("".join(tokens).replace("▁", " ").strip() == text.lower() for text, tokens, *_ in results)
    assert len({text for text, *_ in results}) == len(results)


def test_the_espnet3_inference_stage_takes_a_block_and_a_datasets_lists(toy):
    from espnet3.systems.base.inference_provider import InferenceProvider
    from espnet3.systems.esp2_asr.inference import ASRInferenceRunner

    folder = toy("espnet/attention")
    files = {"asr_train_config": str(folder / "config.yaml"), "asr_model_file": str(folder / "valid.acc.best.pth")}
    model = {"_target_": "earmark_espnet.load_speech2text", **files, "beam_size": 4, "biasing": {"phrases": NAMES[:1]}}
    built = InferenceProvider.build_model(OmegaConf.create({"device": "cpu", "model": model}))
    dataset = [
        {"speech": CLIPS[1], "phrases": NAMES[1:]},
        {"speech": CLIPS[1], "phrases": []},
        {"speech": CLIPS[0], "phrases": []},
    ]
    results = ASRInferenceRunner.forward([0, 1, 2], dataset, built, input_key=["speech", "phrases"])
    assert [result["text"] for result in results] == ["to Kubernetes", WRONG[1], "the Grafana dashboards"]


def test_the_launcher_reads_the_block_and_utt2phrases(toy, tmp_path):
    for name, clip in zip("abc", [CLIPS[1], CLIPS[0], CLIPS[1]], strict=True):
        write_audio(tmp_path / f"{name}.wav", clip, 16000)
    (tmp_path / "wav.scp").write_text("a a.wav\nb b.wav\nc c.wav\n")
    (tmp_path / "utt2phrases").write_text("c Red Hat\tKubernetes\n")
    (tmp_path / "terms.txt").write_text("Grafana\n")
    (tmp_path / "decode.yaml").write_text("beam_size: 4\nbatch_size: 2\nbiasing:\n  phrases: terms.txt\n")
    folder = toy("espnet/attention")
    command = [
        *(sys.executable, "-m", "earmark_espnet", "-m", "espnet2.bin.asr_inference", "--config", "decode.yaml"),
        *("--asr_train_config", folder / "config.yaml", "--asr_model_file", folder / "valid.acc.best.pth"),
        *("--data_path_and_name_and_type", "wav.scp,speech,sound", "--output_dir", "out", "--num_workers", "0"),
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (
        tmp_path / "out/1best_recog/text"
    ).read_text() == f"a {WRONG[1]}\nb the Grafana dashboards\nc to Kubernetes\n"


def test_utt2phrases(tmp_path):
    (tmp_path / "u").write_text('a New York\tOslo\nb [{"phrase": "Rio", "weight": 2}]\nc\na Lima\n')
    assert {key: listed.texts for key, listed in read_utt2phrases(tmp_path / "u").items()} == {
        "a": ["New York", "Oslo", "Lima"],
        "b": ["Rio"],
        "c": [],
    }
