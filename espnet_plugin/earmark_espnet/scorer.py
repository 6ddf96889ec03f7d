"""Shallow fusion as a scorer for ESPnet's beam searches."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from espnet2.legacy.nets.scorer_interface import BatchScorerInterface

from earmark.errors import EarmarkError
from earmark.options import Options
from earmark.phrases import PhraseList, Phrases
from earmark.search.biaser import Biaser
from earmark.search.fusion.graph import ContextGraph
from earmark.search.lexicon.vocabulary import Vocabulary

BIASING = "biasing"  # its name among a search's scorers
END_TOKENS = ("<sos/eos>", "<|endoftext|>", "<eos>")

# The core's state before the latest token, and the arc of each token from there. ESPnet tells a scorer which token
# a hypothesis took only at the next step.
State = tuple[torch.Tensor, torch.Tensor] | None


class ListScorer(BatchScorerInterface):
    """Rewards by one list for the whole batch, or by one for each utterance."""

    weight = 1.0  # among the scorers of a search that `attach` has wrapped
    dynamic_tokens = 0  # ids past the vocabulary, each of which is a word of its own

    def score(self, y: torch.Tensor, state: Any, x: torch.Tensor) -> tuple[torch.Tensor, Any]:
        scores, states = self.batch_score(y[None], [state], x[None])
        return scores[0], states[0]


class RewardScorer(ListScorer):
    """Scores by a context graph."""

    def __init__(self, graph: ContextGraph, eos: int) -> None:
        self.graph, self.eos = graph, eos

    def batch_score(self, ys: torch.Tensor, states: list[Any], xs: torch.Tensor) -> tuple[torch.Tensor, list[State]]:
        graph = self.graph = self.graph.to(ys.device)
        if states[0] is None:  # `ys` is the prompt, which earns nothing
            current = graph.start(len(ys))
        else:
            tokens = ys[:, -1].masked_fill(ys[:, -1] >= len(graph.opens), self.eos)
            taken = torch.cat([arcs.index_select(0, token) for (_, arcs), token in zip(states, tokens, strict=True)])
            current = graph.step(torch.stack([earlier for earlier, _ in states]), taken, tokens)
        arcs = graph.arcs(current)
        scores = graph.scores(current, arcs)
        scores[:, self.eos] = graph.finalize(current)  # `BatchBeamSearch` never calls `final_score`
        if self.dynamic_tokens:
            scores = torch.cat([scores, scores[:, self.eos, None].expand(-1, self.dynamic_tokens)], 1)
        return scores.to(xs.dtype), list(zip(current, arcs, strict=True))


class BiasingScorer(RewardScorer):
    """Rewards hypotheses that spell listed phrases. Give it weight 1. Other keyword arguments are `earmark.Options`."""

    def __init__(self, phrases: Phrases, token_list: Sequence[str], eos: int | None = None, **options: Any) -> None:
        eos = find_end_token(token_list) if eos is None else eos
        if not 0 <= eos < len(token_list):
            raise EarmarkError(f"eos={eos} is not among the {len(token_list)} tokens")
        self.biaser = Biaser(PhraseList.of(phrases), Vocabulary.of(token_list), Options().updated(options))
        super().__init__(ContextGraph.of([self.biaser]), eos)

    def respell(self, text: str) -> str:
        """The text with its recognized phrases as the user spelled them."""
        return self.biaser.respell(text)


@contextmanager
def scoring(search: Any, name: str, scorer: Any) -> Iterator[None]:
    """In the meantime, a search has one more full scorer, at that scorer's `weight`."""
    search.scorers[name] = search.full_scorers[name] = scorer
    search.weights[name] = scorer.weight
    try:
        yield
    finally:
        for entries in (search.scorers, search.full_scorers, search.weights):
            entries.pop(name, None)


def find_end_token(token_list: Sequence[str]) -> int:
    for name in END_TOKENS:
        if name in token_list:
            return token_list.index(name)
    raise EarmarkError(f"the tokens have none of {', '.join(END_TOKENS)}: pass the end token's id as eos=")
