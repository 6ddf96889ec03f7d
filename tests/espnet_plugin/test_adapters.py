"""The adapted decoders and their recipe, on whisper-tiny.en and a few clips."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
import yaml
from espnet2.legacy.nets.batch_beam_search import BatchBeamSearch

import earmark
import earmark_espnet
from conftest import TESTS, WHISPER, write_rows
from earmark import EarmarkError
from earmark.adapters.dynamic_vocabulary import DynamicVocabulary
from earmark.adapters.files import Adapter
from earmark.adapters.phrase_encoder import PhraseEncoder
from earmark.audio import write_audio
from earmark.integration.pieces import Recording
from earmark_espnet.adapters import DECODERS, LookaheadScorer
from earmark_espnet.adapters.base import Batch
from earmark_espnet.adapters.frozen import Frozen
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
# Each as the small configs have it, with the weights of a new adapter.
TIMED = {
    "context-attention": {**ENCODER, "pointer": True, "spelling": True, "rescore": 0.3, "offset_all": 9},
    "dynamic-vocabulary": {
        **ENCODER,
        "first_token": True,
        "spell_out": True,
        "spelling": True,
        "bonus": 2,
        "offset": 5,
    },
    "lookahead": {},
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


def test_what_is_held_back_for_a_step_is_paid_in_full(whisper, tmp_path):
    variant = "dynamic-vocabulary spelled"
    decoder = overfit(whisper, variant, {**VARIANTS[variant], "bonus": 1, "offset": 30}, tmp_path, 0).eval()
    biaser, x = earmark_espnet.attach(whisper, ["Zorblax"]).attachment.biaser(), whisper.encoded[0]

    def scores_along(path, holds_back):
        decoder.holds_back, ys, states = holds_back, whisper.tokenizer.prompt("en"), [decoder.init_state(x)]
        for token in path:
            scores, states = decoder.batch_score(torch.tensor([ys]), states, x[None])
            ys = [*ys, token]
            yield scores[0, token].item()

    entry = decoder.output.out_features
    with torch.no_grad(), decoder.searching(whisper.beam_search, [biaser], whisper.tokenizer, None):
        for path in ([284, entry, decoder.eos], [284, 290, decoder.eos]):
            held, plain = (list(scores_along(path, holds_back)) for holds_back in (True, False))
            assert sum(held) == pytest.approx(sum(plain), abs=1e-3)
            assert held[0] > plain[0] + 5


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


@pytest.mark.parametrize(
    ("variant", "offset"), [("context-attention pointer", "offset_all"), ("dynamic-vocabulary spelled", "offset")]
)
def test_a_crowded_list_makes_each_entry_less_likely(whisper, tmp_path, variant, offset):
    for crowded_from, forced in [(2, True), (1e-30, False)]:
        overfit(whisper, variant, {**VARIANTS[variant], offset: 50, "crowded_from": crowded_from}, tmp_path, 0)
        text = earmark_espnet.attach(whisper, ["Zorblax"], adapter=tmp_path, strength=0)(CLIPS[1])[0][0]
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


def test_the_papers_baseline_pays_whispers_own_tokens_and_the_gate_takes_no_other_reward(whisper, tmp_path):
    earmark_espnet.attach(whisper, ["Zorblax"], reward="flat", refund=False, verify=False)
    scorer = whisper.biased_search._rewards([whisper.attachment.biaser()])
    scores, _ = scorer.batch_score(torch.tensor([whisper.tokenizer.prompt("en")]), [None], whisper.encoded)
    assert {token: float(scores[0, token]) for token in scores[0].nonzero()[:, 0].tolist()} == {
        whisper.tokenizer.texts2ids(["Zorblax"])[0][0]: 3
    }
    overfit(whisper, "lookahead", {}, tmp_path, 0)
    with pytest.raises(EarmarkError, match="reward=flat"):
        earmark_espnet.attach(whisper, ["Zorblax"], adapter=tmp_path, refund=False, verify=False)(CLIPS[1])


def test_validation_sees_what_a_fused_optimizer_has_learned(whisper):
    decoder, prompt = DECODERS["lookahead"].around(whisper.asr_model.decoder, {}), whisper.tokenizer.prompt("en")
    batch = Batch([[*prompt, 284, 290, 262, decoder.eos]], 2, [], [[]])
    optimizer, validate = torch.optim.Adam(decoder.trained().values(), fused=True), torch.no_grad()(decoder.loss)
    validate(whisper.encoded, batch)
    decoder.loss(whisper.encoded, batch).backward()
    optimizer.step()
    assert validate(whisper.encoded, batch).item() == pytest.approx(decoder.loss(whisper.encoded, batch).item(), 1e-3)


@pytest.mark.parametrize("method", TIMED)
def test_kept_states_and_rivals_give_about_the_loss_of_the_whole_model(whisper, method):
    torch.manual_seed(0)
    decoder, tokenizer = DECODERS[method].around(whisper.asr_model.decoder, TIMED[method]).eval(), whisper.tokenizer
    sequence = [*tokenizer.prompt("en"), *tokenizer.texts2ids([RIGHT[1]])[0], decoder.eos]
    batch = Batch([sequence], 2, [(284, 290), tuple(sequence[3:5])], [[(3, 5, 1)]])
    frozen = Frozen.of(decoder, whisper.encoded, torch.tensor([sequence[:-1]]), rivals=2000)
    whole, kept = (decoder.loss(whisper.encoded, each).item() for each in (batch, batch._replace(frozen=frozen)))
    assert kept == pytest.approx(whole, 0.03)


@pytest.mark.parametrize("method", TIMED)
def test_with_timestamps_a_batch_changes_nothing_and_a_row_with_no_list_is_stock(whisper, tmp_path, method):
    overfit(whisper, method, {**TIMED[method], "timestamps": True}, tmp_path, 0)
    form = {"reward": "flat", "refund": False, "verify": False} if method == "lookahead" else {"strength": 0}
    recognizer = earmark.load(WHISPER, adapter=tmp_path, beam=2, **form)
    clips, lists = [CLIPS[1], np.concatenate(CLIPS), CLIPS[0]], [NAMES[1:], NAMES[:1], []]
    together = recognizer.transcribe(clips, phrases_per_audio=lists)
    assert [each.text for each in together] == [each.text for each in map(recognizer.transcribe, clips, lists)]
    assert all(each.text and "<|" not in each.text for each in together)
    assert recognizer.backend._is_timed(Recording([], 16000, phrases=earmark.PhraseList(NAMES)))


def test_after_its_warm_up_an_entry_stands_in_for_its_first_token_and_is_fed_back_as_its_last():
    torch.manual_seed(0)
    embeddings = torch.randn(500, 8) / 50 + 0.3
    shape = {"d_model": 32, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 32, "dropout": 0}
    encoder, vocabulary = PhraseEncoder(8, shape, summary_size=32), DynamicVocabulary(8, summary_size=32)
    encoder.center(embeddings)
    vocabulary.warm_up(encoder, embeddings, 300)
    entries, state = encoder([[i, i + 1] for i in range(50)], embeddings), torch.randn(8)
    logits = vocabulary.extend(state, embeddings @ state, entries)
    fed = vocabulary.embed(torch.arange(500, 550), embeddings, entries)
    assert torch.corrcoef(torch.stack([logits[500:], logits[:50]]))[0, 1] > 0.6
    assert abs((logits[500:] - logits[:50]).mean()) < logits[:50].std()
    assert (fed - embeddings[1:51]).std() < 0.7 / 50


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


def test_the_recipe_trains_in_two_processes_resumes_in_one_and_runs_every_stage(data):
    def run(epochs, devices, *stages):
        changes = {
            "warm_up": {"steps": 20},
            "num_device": devices,
            "trainer": {"max_epochs": epochs, "accelerator": "cpu"},
        }
        (data / "conf.yaml").write_text(
            yaml.safe_dump({"defaults": [str(RECIPE / "conf/small/context-attention-published"), "_self_"], **changes})
        )
        command = [sys.executable, RECIPE / "run.py", "--training_config", "conf.yaml", "--stages", *stages]
        return subprocess.check_output(
            command, cwd=data, env={**os.environ, "DATA": str(data)}, text=True, stderr=subprocess.STDOUT
        )

    run(1, 2, "prepare", "train")
    output = run(2, 1, "all")
    assert "Restored all states" in output
    assert "B-WER" in output
    description = Adapter(str(data / "exp/context-attention-published/adapter")).description
    assert (description.base_model, description.settings["timestamps"]) == (WHISPER, False)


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
