"""Whisper with K-step look-ahead, and the scorer that its predictions gate."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.nn import functional

from earmark.adapters.context_attention import IGNORED
from earmark.adapters.lookahead import Lookahead, gate, lookahead_loss
from earmark.errors import EarmarkError
from earmark.phrases import Phrases
from earmark.search.biaser import Biaser
from earmark_espnet.adapters.base import AdaptedDecoder, Batch
from earmark_espnet.scorer import BiasingScorer, RewardScorer
from earmark_espnet.whisper.decoder import Pass


class LookaheadDecoder(AdaptedDecoder):
    method = "lookahead"
    latest: tuple[torch.Tensor, Pass] | None = None  # the hypotheses that were scored last, and their pass

    def adapt(self, steps: int = 2) -> None:
        """`steps` is the paper's K."""
        self.adapter["lookahead"] = Lookahead(self.layers[-1], self.decoder.layer_norm, steps)
        self.layers = [*self.decoder.layers, *self.adapter["lookahead"].layers]

    def batch_score(self, ys: torch.Tensor, states: list[Any], xs: torch.Tensor, xs_mask: Any = None) -> Any:
        run, new = self._resume(states, ys)
        logits, self.latest = self.linear(self.output, self.run(run, new)[:, -1]), (ys, run)
        return self._finish(run, logits, states)

    def predict(self, ys: torch.Tensor, top: int) -> torch.Tensor:
        """The likeliest later tokens, (hypotheses, K - 1, top). It must follow every `batch_score`, or none."""
        if self.latest is None or not torch.equal(self.latest[0], ys):
            raise EarmarkError("the look-ahead decoder must come before its scorer among a search's scorers")
        hidden = torch.stack([each[:, -1] for each in self.later_states(self.latest[1])], 1)
        return self.linear(self.output, hidden).topk(top).indices

    def later_states(self, run: Pass) -> list[torch.Tensor]:
        norms, first = self.adapter["lookahead"].norms, len(self.decoder.layers)
        return [norm(self._layer(run, first + k, run.before_last.detach())) for k, norm in enumerate(norms)]

    def loss(self, encoded: torch.Tensor, batch: Batch) -> torch.Tensor:
        inputs, targets = self._teach(batch.sequences, batch.prompt_length)
        run = Pass(self.project(encoded))
        hidden = self.run(run, inputs)
        loss = lookahead_loss(
            [functional.linear(each, self.output.weight.detach()) for each in self.later_states(run)], targets
        )
        if not self.fine_tune:
            return loss
        return loss + functional.cross_entropy(self.output(hidden[targets != IGNORED]), targets[targets != IGNORED])

    @contextmanager
    def searching(
        self, search: Any, biasers: Sequence[Biaser], tokenizer: Any, scorer: RewardScorer | None
    ) -> Iterator[Any]:
        """The gate is for rewards that are not refunded. A search that refunds them needs none."""
        options = biasers[0].options
        gated = scorer and not options.refund and GatedScorer(scorer, self, options.lookahead_top)
        with super().searching(search, biasers, tokenizer, scorer):
            yield gated or scorer


class GatedScorer(RewardScorer):
    def __init__(self, scorer: RewardScorer, decoder: LookaheadDecoder, top: int) -> None:
        super().__init__(scorer.graph, scorer.eos)
        self.decoder, self.top = decoder, top

    def gated(self, ys: torch.Tensor, states: torch.Tensor, arcs: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        return gate(self.graph, states, arcs, scores, self.decoder.predict(ys, self.top))


class LookaheadScorer(GatedScorer):
    """The paper's reward, for a search of your own in which `decoder` comes first. `strength` multiplies its 3."""

    def __init__(self, phrases: Phrases, token_list: Sequence[str], decoder: LookaheadDecoder, **options: Any) -> None:
        scorer = BiasingScorer(phrases, token_list, decoder.eos, **{"reward": "flat", **options, "refund": False})
        super().__init__(scorer, decoder, scorer.biaser.options.lookahead_top)
        self.respell = scorer.respell
