"""The papers' methods against their equations, written out plainly."""

import json

import pytest
import torch
from torch.nn import functional

from earmark import EarmarkError, Options, PhraseList
from earmark.adapters.context_attention import ContextAttention, context_loss
from earmark.adapters.dynamic_vocabulary import DynamicVocabulary
from earmark.adapters.files import Adapter, Description, fingerprint, save_adapter
from earmark.adapters.lookahead import gate, lookahead_loss
from earmark.adapters.phrase_encoder import PhraseEncoder
from earmark.adapters.sampling import ListSampler, find_entries
from earmark.search.fusion.graph import ContextGraph
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.vocabulary import Vocabulary

SIZE, VOCAB, LISTED = 8, 20, [[3, 4, 5], [7], [9, 2]]
SHAPE = {"d_model": 12, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 8}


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
        ([], [["ham", "ri"], ["x", "x"]], {"▁Bon", "▁Oslo"}),
        ([], [["x", "ri"], ["ton", "x"]], {"▁Bu", "▁Oslo"}),
        (["▁Oslo"], [["x", "x"]], {"▁Oslo"}),
    ],
)
def test_the_gate_pays_3_only_where_the_predictions_continue_a_phrase(written, ahead, rewarded):
    tokens = ["▁Bu", "▁Bon", "lan", "ham", "ri", "ton", "x", "▁Oslo"]
    index = Index.of(PhraseList(["Bulan", "Bonham", "Buriton", "Oslo"]), "en")
    rewards = ContextGraph([index], Vocabulary(tokens), Options(reward="flat", refund=False))
    state = rewards.roots
    for token in map(tokens.index, written):
        state = rewards.step(state, rewards.arcs(state)[:, token], torch.tensor([token]))
    predicted, arcs = torch.tensor([[[*map(tokens.index, step)] for step in ahead]]), rewards.arcs(state)
    scores = gate(rewards, state, arcs, rewards.scores(state, arcs), predicted)[0]
    assert scores.tolist() == [3 * (token in rewarded) for token in tokens]


def test_a_list_has_three_entries_an_utterance_among_those_of_other_batches():
    sampler = ListSampler(3, 200)
    batches = [[[f"{b}.{u}.{w}" for w in range(10)] for u in range(16)] for b in range(3)]
    listed = [sampler.sample(batch) for batch in batches][-1]
    assert len(set(listed)) == 200
    assert sum(entry.startswith("2.") for entry in listed) == 48


def test_entries_are_found_only_up_to_a_words_end():
    assert find_entries([1, 2, 3, 1, 2, 1], [[1], [1, 2]], ends={3, 5, 6}) == [(3, 5, 1), (5, 6, 0)]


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
