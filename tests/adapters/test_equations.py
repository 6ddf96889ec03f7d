"""The papers' methods against their equations, written out plainly."""

import json
from functools import reduce

import pytest
import torch
from torch.nn import functional

from earmark import EarmarkError
from earmark.adapters.context_attention import ContextAttention, context_loss
from earmark.adapters.dynamic_vocabulary import DynamicVocabulary, second_thoughts, with_offset
from earmark.adapters.files import Adapter, Description, fingerprint, save_adapter
from earmark.adapters.lookahead import gate, lookahead_loss
from earmark.adapters.output_layer import OutputLayer
from earmark.adapters.phrase_encoder import PhraseEncoder
from earmark.adapters.spelling import Spelling
from earmark.adapters.text_models import Characters
from earmark.adapters.token_trie import ROOT, TokenTrie

SIZE, VOCAB, LISTED = 8, 20, [[3, 4, 5], [7], [9, 2]]
SHAPE = {"d_model": 12, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 8}
TOKENS = ["▁Bu", "▁Bon", "lan", "ham", "ri", "ton", "x", "▁Oslo", "▁B"]
TRIE = TokenTrie([[0, 2], [1, 3], [0, 4, 5], [7]])  # Bulan, Bonham, Buriton and Oslo


def node_after(written):
    return torch.tensor([reduce(TRIE.step, map(TOKENS.index, written), ROOT)])


@pytest.fixture
def encoded():
    torch.manual_seed(0)
    embeddings, encoder = torch.randn(VOCAB, SIZE), PhraseEncoder(SIZE, SHAPE).eval()
    return embeddings, encoder, encoder(LISTED, embeddings)


def randomized(module):
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter)
    return module


def test_a_summary_is_the_mean_of_its_own_entrys_encoding(encoded):
    embeddings, encoder, entries = encoded
    for tokens, summary in zip(LISTED, entries.summaries, strict=True):
        states = encoder.encoder(inputs_embeds=encoder.into(embeddings[tokens])[None])[0][0]
        assert torch.allclose(summary, encoder.back(states.mean(0)), atol=1e-5)


def test_equation_4_and_its_loss(encoded):
    (embeddings, _, entries), layer = encoded, randomized(ContextAttention(SIZE, 2))
    inputs, dummy, picks = torch.randn(40, SIZE), torch.randn(SIZE) / 2, set()
    outputs, scores = layer(inputs, entries, dummy)
    for state, output in zip(inputs, outputs, strict=True):
        picks.add(n := int(torch.tensor([state @ summary for summary in [dummy, *entries.summaries]]).argmax()))
        attended = layer.attention(state[None], embeddings[LISTED[n - 1]], embeddings[LISTED[n - 1]])[0][0] if n else 0
        assert torch.allclose(output, state + attended, atol=1e-4)
    assert picks == {0, 1, 2, 3}

    logits, targets, items = torch.randn(40, VOCAB), torch.randint(VOCAB, (40,)), torch.randint(4, (40,))
    layers = [scores, 2 * scores]
    first = sum(-logits[t].log_softmax(0)[targets[t]] for t in range(40)) / 40
    second = sum(-layer[t].log_softmax(0)[items[t]] for layer in layers for t in range(40)) / (2 * 40)
    assert context_loss(logits, targets, layers, items, 0.3).item() == pytest.approx(
        (first + 0.3 * second).item(), rel=1e-5
    )


def test_equation_5_and_its_embedding(encoded):
    (embeddings, _, entries), head = encoded, randomized(DynamicVocabulary(SIZE))
    state, logits = torch.randn(SIZE), torch.randn(VOCAB)
    context = [head.linear2(state) @ head.linear3(summary) / SIZE**0.5 for summary in entries.summaries]
    assert torch.allclose(head.extend(state, logits, entries), torch.cat([logits, torch.stack(context)]), atol=1e-4)
    expected = torch.stack([embeddings[6], head.linear4(entries.summaries[2])])
    assert torch.allclose(head.embed(torch.tensor([6, VOCAB + 2]), embeddings, entries), expected, atol=1e-5)


def test_the_lookahead_loss_is_on_the_token_after_next():
    logits, targets = torch.randn(1, 4, VOCAB), torch.tensor([[1, 2, 3, 4]])
    assert lookahead_loss([logits], targets).item() == pytest.approx(
        functional.cross_entropy(logits[0, :3], targets[0, 1:]).item()
    )


@pytest.mark.parametrize(
    ("written", "ahead", "rewarded"),
    [
        ([], [["lan", "x"]], {"▁Bu", "▁Oslo"}),
        ([], [["ham", "lan"]], {"▁Bu", "▁Bon", "▁Oslo"}),
        ([], [["x", "x"]], {"▁Oslo"}),
        (["▁Bon"], [["x", "x"]], {"ham", "▁Oslo"}),
        ([], [["ham", "ri"], ["x", "lan"]], {"▁Bon", "▁Oslo"}),
        ([], [["x", "ri"], ["ton", "x"]], {"▁Bu", "▁Oslo"}),
        (["▁Oslo"], [["x", "x"]], {"▁Oslo"}),
    ],
)
def test_the_gate_pays_only_where_the_predictions_continue_a_phrase(written, ahead, rewarded):
    logits = torch.tensor([[[float(token in step) for token in TOKENS] for step in ahead]])
    shares = TRIE.shares(node_after(written), len(TOKENS), gate(TRIE, logits, len(set(ahead[0]))))
    assert shares[0].tolist() == [token in rewarded for token in TOKENS]


@pytest.mark.parametrize(
    ("written", "rewarded"),
    [([], set()), (["▁Bu"], {"lan", "ri"}), (["▁Bu", "x"], set()), (["▁Bu", "▁Bon"], {"ham"}), (["▁B"], set())],
)
def test_the_papers_baseline_pays_only_a_phrases_own_tokens(written, rewarded):
    shares = TRIE.shares(node_after(written), len(TOKENS))
    assert shares[0].tolist() == [token in {"▁Bu", "▁Bon", "▁Oslo", *rewarded} for token in TOKENS]


def test_a_fading_gate_scales_a_reward_by_its_best_continuation():
    logits = torch.tensor([[[{"x": 9, "lan": 6, "ri": 8, "ham": 2}.get(token, 0.0) for token in TOKENS]]])
    shares = TRIE.shares(node_after([]), len(TOKENS), gate(TRIE, logits, top=1, fade=4))
    assert shares[0].tolist() == [{"▁Bu": 0.75, "▁Oslo": 1}.get(token, 0) for token in TOKENS]


def test_an_offset_is_lost_with_each_use_and_a_bonus_is_paid_once():
    history = torch.tensor([[0, 3, 3], [0, 1, 2]])
    assert with_offset(torch.zeros(2, 4), history, 2, 1.5).tolist() == [[0, 0, 1.5, -1.5], [0, 0, 0, 1.5]]
    assert second_thoughts(torch.tensor([-4.0, -4.0]), history, 0.5, 3).tolist() == [-2, 1]
    assert second_thoughts(torch.zeros(2), history, 0.5, 3).tolist() == [0, 0]


def test_a_cut_down_output_layer_has_the_same_logits_for_the_same_tokens():
    weight, states = torch.randn(VOCAB, SIZE), torch.randn(3, SIZE)
    output = OutputLayer(weight, torch.tensor([19, 4, 4, -1, 7]))
    assert output.columns(torch.tensor([7, -100, 19, VOCAB, VOCAB + 2])).tolist() == [1, -100, 2, 3, 5]
    assert torch.allclose(output(states), OutputLayer(weight)(states)[:, [4, 7, 19]], atol=1e-6)


def test_spelling_favors_the_entry_that_is_spelled_like_the_likeliest_token():
    written = [b" ladies", b" Lad", b"dies", b" oak", b"um", *(b" %d" % digit for digit in range(5))]
    spelling, logits = Spelling(written), torch.tensor([[9.0] + [0.0] * 9])
    entries = spelling.of_entries(torch.tensor([[1, 2], [3, 4], [3, -1]]))
    assert torch.equal(entries[0], Spelling([b" laddies"]).letters[0])
    laddies, *others = spelling(logits, entries)[0]
    assert all((laddies > other).all() for other in others)


def test_the_character_encoder_reads_a_list_alike_in_any_batch_order_and_case():
    encoder, cpu = Characters(2), torch.device("cpu")
    alone, (beside, padding) = encoder([["Oslo", "Bo"]], cpu)[0], encoder([["bo", "oslo"], ["Ouagadougou"]], cpu)
    assert torch.allclose(alone[0], beside[0, ~padding[0]], atol=1e-5)


def test_an_adapter_refuses_the_wrong_model_missing_weights_and_a_later_format(tmp_path):
    base, weights = torch.randn(50, 8), {"a": torch.ones(2)}
    save_adapter(tmp_path, Description("lookahead", "some/model", fingerprint(base), {}), weights)
    adapter, loaded = Adapter(str(tmp_path)), {"a": torch.zeros(2)}
    adapter.check(["lookahead"], base.half())
    adapter.load_into(loaded)
    assert loaded["a"].tolist() == [1, 1]
    with pytest.raises(EarmarkError, match="for some/model"):
        adapter.check(["lookahead"], torch.randn(50, 8))
    with pytest.raises(EarmarkError, match="missing"):
        adapter.load_into({**loaded, "b": torch.zeros(1)})
    (tmp_path / "adapter.safetensors").write_bytes(b"\x80\x04pickle")
    with pytest.raises(EarmarkError, match="damaged"):
        adapter.load_into(loaded)
    (tmp_path / "adapter.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(EarmarkError, match="later release"):
        Adapter(str(tmp_path))
