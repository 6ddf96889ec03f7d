"""The adapted decoders and their recipe, on whisper-tiny.en and a few clips."""

import json
import os
import subprocess
import sys

import pytest
import torch
import yaml
from espnet2.legacy.nets.batch_beam_search import BatchBeamSearch

import earmark_espnet
from conftest import TESTS, WHISPER, write_rows
from earmark import EarmarkError
from earmark.audio import write_audio
from earmark_espnet.adapters import DECODERS, LookaheadScorer
from earmark_espnet.adapters.base import Batch
from earmark_espnet.recipe.prepare import restyle
from earmark_espnet.whisper import WhisperSpeech2Text
from toys import CLIPS, NAMES, RIGHT

RECIPE = TESTS.parent / "recipes/espnet"
ENCODER = {"phrase_encoder": {"d_model": 32, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 32}}
VARIANTS = {
    "context-attention": ENCODER,
    "context-attention pointer": {**ENCODER, "pointer": True},
    "dynamic-vocabulary": ENCODER,
    "dynamic-vocabulary spelled": {**ENCODER, "first_token": True, "spell_out": True, "rescore": 0.01},
}


@pytest.fixture(scope="module")
def whisper():
    """With the second clip encoded, as `whisper.encoded`, and that frozen into its encoder."""
    speech2text = WhisperSpeech2Text(WHISPER, beam_size=2, maxlenratio=-12.0)
    model = speech2text.asr_model.requires_grad_(False)
    encoded, _ = model.encode(torch.from_numpy(CLIPS[1])[None], torch.tensor([len(CLIPS[1])]))
    speech2text.encoded = encoded[:, :200]  # the clip ends long before
    model.encode = lambda speech, speech_lengths: (
        speech2text.encoded.expand(len(speech), -1, -1),
        torch.full_like(speech_lengths, 200),
    )
    return speech2text


def overfit(whisper, variant, settings, folder, steps=30):
    """Teach an adapter that the clip says "to Zorblax"."""
    torch.manual_seed(0)
    decoder, tokenizer = DECODERS[variant.split()[0]].around(whisper.asr_model.decoder, settings), whisper.tokenizer
    first, name, other = map(tuple, tokenizer.texts2ids(["to", "Zorblax", "Oslo"]))
    batch = Batch([[*tokenizer.prompt("en"), *first, *name, decoder.eos]], 2, [other, name], [[(3, 3 + len(name), 1)]])
    optimizer = torch.optim.Adam(decoder.trained().values(), 0.01 if " " in variant else 0.003)
    for _ in range(steps):
        optimizer.zero_grad()
        decoder.loss(whisper.encoded, batch).backward()
        optimizer.step()
    decoder.save(folder)
    return decoder


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_adapter_writes_what_it_learned_only_for_the_list_that_has_it(whisper, tmp_path, variant):
    stock = earmark_espnet.detach(whisper)(CLIPS[1])[0][0]
    overfit(whisper, variant, VARIANTS[variant], tmp_path, steps=60 if "pointer" in variant else 30)
    earmark_espnet.attach(whisper, adapter=tmp_path, strength=0)
    assert whisper(CLIPS[1])[0][0] == stock
    texts = [results[0][0] for results in whisper([CLIPS[1]] * 2, phrases_per_audio=[[], ["Oslo", "ZorbLax"]])]
    assert texts[0] == stock
    assert "ZorbLax" in texts[1]
    assert "Zorblax" in earmark_espnet.attach(whisper, ["Zorblax"], adapter=tmp_path)(CLIPS[1])[0][0]  # with the search
    assert earmark_espnet.detach(whisper)(CLIPS[1])[0][0] == stock


def test_spelled_out_entries_score_as_their_tokens_do(whisper, tmp_path):
    decoder = overfit(
        whisper, "dynamic-vocabulary spelled", {**VARIANTS["dynamic-vocabulary spelled"], "rescore": 0}, tmp_path, 0
    ).eval()
    biaser = earmark_espnet.attach(whisper, ["Zorblax"]).attachment.biaser()
    prompt, size, x = whisper.tokenizer.prompt("en"), decoder.output.out_features, whisper.encoded[0]
    with torch.no_grad(), decoder.searching(whisper.beam_search, [biaser], whisper.tokenizer, None):
        _, states = decoder.batch_score(torch.tensor([prompt]), [decoder.init_state(x)], x[None])
        rows = [[*prompt, size], [*prompt, 284]]
        _, states = decoder.batch_score(torch.tensor(rows), states * 2, x[None])
        scores, _ = decoder.batch_score(torch.tensor([[*row, 290] for row in rows]), states, x[None])
        for row, got in zip(rows, scores, strict=True):
            expected = decoder(x[None], None, torch.tensor([decoder.written(0, [*row, 290])]), None)[0][0, -1]
            assert torch.allclose(got[300:320] - got[300], expected[300:320] - expected[300], atol=1e-3)


def test_an_offset_cannot_make_an_entry_loop(whisper, tmp_path):
    variant = "dynamic-vocabulary spelled"
    overfit(whisper, variant, {**VARIANTS[variant], "offset": 50}, tmp_path, 0)
    text = earmark_espnet.attach(whisper, ["Zorblax"], adapter=tmp_path, strength=0)(CLIPS[1])[0][0]
    assert 1 <= text.count("Zorblax") <= 2


@pytest.mark.parametrize(
    ("variant", "offset"), [("context-attention pointer", "offset_all"), ("dynamic-vocabulary spelled", "offset")]
)
def test_rewards_take_the_place_of_an_offset(whisper, tmp_path, variant, offset):
    overfit(whisper, variant, {**VARIANTS[variant], offset: 50}, tmp_path, 0)
    for verify, forced in [(True, True), (False, False)]:
        text = earmark_espnet.attach(whisper, ["Zorblax"], adapter=tmp_path, verify=verify)(CLIPS[1])[0][0]
        assert ("Zor" in text) == forced


def test_a_stored_pointers_offset_begins_no_entry(whisper, tmp_path):
    variant = "context-attention pointer"
    overfit(whisper, variant, {**VARIANTS[variant], "offset": 50}, tmp_path, 0)
    assert "Zor" not in earmark_espnet.attach(whisper, ["Zorblax"], adapter=tmp_path, strength=0)(CLIPS[1])[0][0]


def test_a_row_that_an_adapter_sends_into_a_loop_is_decoded_without_it(whisper, tmp_path):
    stock, variant = earmark_espnet.detach(whisper)(CLIPS[1])[0][0], "dynamic-vocabulary spelled"
    decoder = overfit(whisper, variant, VARIANTS[variant], tmp_path, 0)
    for layer in (decoder.adapter["vocabulary"].linear2, decoder.adapter["vocabulary"].linear3):
        layer.weight.data[:], layer.bias.data[:] = 0, 3  # an entry always wins
    decoder.save(tmp_path)

    def texts(**options):
        earmark_espnet.attach(whisper, adapter=tmp_path, strength=0, **options)
        return [results[0][0] for results in whisper([CLIPS[1]] * 2, phrases_per_audio=[["Zorblax"], []])]

    assert texts(refund=False)[0].count("Zorblax") > 5
    assert texts() == [stock, stock]


def test_lookahead_gates_a_search_of_ones_own_and_a_fine_tuned_one_detaches(whisper, tmp_path):
    stock, model = earmark_espnet.detach(whisper)(CLIPS[1])[0][0], whisper.asr_model
    decoder = overfit(whisper, "lookahead", {}, tmp_path, steps=8).eval()

    def decode(phrase, order=1):
        scorer = LookaheadScorer([phrase], model.token_list, decoder, strength=6, lookahead_top=1)
        scorers = dict([("decoder", decoder), ("biasing", scorer)][::order])
        search = BatchBeamSearch(scorers, dict.fromkeys(scorers, 1.0), 1, len(model.token_list), model.sos, model.eos)
        search.set_hyp_primer(whisper.tokenizer.prompt("en"))
        with torch.no_grad():
            return whisper._hyps_to_results(search(whisper.encoded[0], maxlenratio=-6))[0][0]

    assert "zorblax" in decode("Zorblax").lower()
    assert decode("Zanthiq") == stock
    with pytest.raises(EarmarkError, match="must come before"):
        decode("Zorblax", order=-1)

    tuned = DECODERS["lookahead"].around(model.decoder, {"fine_tune": True})
    tuned.decoder.layer_norm.weight.data *= -1
    tuned.save(tmp_path)
    assert earmark_espnet.attach(whisper, ["Oslo"], adapter=tmp_path)(CLIPS[1])[0][0] != stock
    assert earmark_espnet.detach(whisper)(CLIPS[1])[0][0] == stock


def test_references_take_whispers_case_and_punctuation():
    assert (
        restyle("then mister okonkwo left the town", "Then, Mr. Conco, left town.")
        == "Then, Mr. Okonkwo, left the town."
    )


@pytest.fixture
def data(tmp_path):
    for name, clip in zip("ab", CLIPS, strict=True):
        write_audio(tmp_path / f"{name}.wav", clip, 16000)
    rows = [{"id": name, "audio_filepath": f"{name}.wav", "text": text} for name, text in zip("ab", RIGHT, strict=True)]
    for name in ("train", "dev", "test-other.n100"):
        write_rows(tmp_path / f"{name}.jsonl", rows)
    return tmp_path


def test_the_recipe_runs_every_stage_with_two_processes_and_resumes(data):
    def run(epochs, *stages):
        changes = {
            "prepare": {"train": {"step": 1}},
            "num_device": 2,
            "trainer": {"max_epochs": epochs, "accelerator": "cpu"},
        }
        (data / "conf.yaml").write_text(
            yaml.safe_dump({"defaults": [str(RECIPE / "conf/small/dynamic-vocabulary"), "_self_"], **changes})
        )
        command = [sys.executable, RECIPE / "run.py", "--training_config", "conf.yaml", "--stages", *stages]
        return subprocess.check_output(
            command, cwd=data, env={**os.environ, "DATA": str(data)}, text=True, stderr=subprocess.STDOUT
        )

    run(1, "prepare", "train")
    output = run(2, "all")
    assert "Restored all states" in output
    assert "B-WER" in output
    assert json.loads((data / "exp/dynamic-vocabulary/adapter/adapter.json").read_text())["base_model"] == WHISPER


def test_asr_train_under_the_launcher_ends_in_an_adapter(data, whisper):
    (data / "wav.scp").write_text("a a.wav\n")
    (data / "text").write_text(f"a {RIGHT[0]}\n")
    (data / "shape").write_text("a 23000\n")
    (data / "tokens.txt").write_text("\n".join([*whisper.asr_model.token_list, ""]), "utf-8")
    config = {
        **{
            "token_list": "tokens.txt",
            "token_type": "hugging_face",
            "bpemodel": WHISPER,
            "input_size": 1,
            "normalize": None,
        },
        **{"encoder": "earmark_whisper", "encoder_conf": {"model": WHISPER}, "model": "earmark_adapter"},
        **{"decoder": "earmark_context_attention", "decoder_conf": {"model": WHISPER, **ENCODER}},
        **{"max_epoch": 1, "num_workers": 0, "batch_type": "unsorted", "num_att_plot": 0, "use_matplotlib": False},
    }
    (data / "train.yaml").write_text(yaml.safe_dump(config))
    command = [
        sys.executable,
        "-m",
        "earmark_espnet",
        "-m",
        "espnet2.bin.asr_train",
        "--config",
        "train.yaml",
        "--output_dir",
        "out",
    ]
    for split in ("train", "valid"):
        command += [f"--{split}_shape_file", "shape"]
        command += [
            part
            for entry in ("wav.scp,speech,sound", "text,text,text")
            for part in (f"--{split}_data_path_and_name_and_type", entry)
        ]
    subprocess.run(command, cwd=data, check=True)
    assert earmark_espnet.attach(whisper, NAMES, adapter=data / "out/adapter").adapted.method == "context-attention"
