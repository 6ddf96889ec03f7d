"""k2 needs an old torch, so `make test` runs this file in an environment of its own."""

import random

import pytest
import torch

from earmark import Options, PhraseList
from earmark.search import fst
from earmark.search.fusion import graph
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.vocabulary import Vocabulary

k2 = pytest.importorskip("k2")

TOKENS = [" ", "x", "q", "z", "▁x", "qz", ",", "<blank>"]
PHRASES = ["xqz", "xqz zq", "qzzx", "zq"]


@pytest.mark.parametrize("seed", range(20))
def test_a_paths_score_through_a_ctc_topology_is_the_cores_reward(seed, monkeypatch):
    monkeypatch.setattr(graph, "DECAY", 1.0)
    draw, vocabulary = random.Random(seed), Vocabulary(TOKENS)
    tokens = vocabulary.spell(" ".join([draw.choice(PHRASES), *draw.choices([*PHRASES, "xq", "z,", "qzzxq"], k=3)]))
    core = graph.ContextGraph([Index.of(PhraseList(PHRASES), "en")], vocabulary, Options())
    state, expected = core.roots, 0.0
    for token in tokens:
        arcs = core.arcs(state)
        expected += core.scores(state, arcs)[0, token].item()
        state = core.step(state, arcs[:, token], torch.tensor([token]))
    expected += core.finalize(state).item()

    acceptor = fst.to_k2(PHRASES, TOKENS, blank=len(TOKENS) - 1)
    topology = k2.arc_sort(k2.connect(k2.compose(k2.ctc_topo(len(TOKENS) - 1), acceptor)))
    labels = [label for token in tokens for label in [token + 1] * draw.randint(1, 2) + [0]]
    frames = torch.nn.functional.one_hot(torch.tensor([labels]), len(TOKENS)).float().log().clamp(min=-1e3)
    lattice = k2.intersect_dense(
        k2.create_fsa_vec([topology]), k2.DenseFsaVec(frames, torch.tensor([[0, 0, len(labels)]]).int()), 50
    )
    assert expected > 0
    assert lattice.get_tot_scores(log_semiring=False, use_double_scores=True).item() == pytest.approx(
        expected, abs=1e-3
    )
    assert acceptor.symbols[1] == "<space>"
