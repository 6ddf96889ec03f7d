"""Whisper with K-step look-ahead, and the scorer that its predictions gate."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.nn import functional

from earmark.adapters.context_attention import IGNORED
from earmark.adapters.lookahead import Lookahead, lookahead_loss
from earmark.errors import EarmarkError
from earmark.options import Options
from earmark.phrases import PhraseList, Phrases
from earmark.search.biaser import Biaser
from earmark.search.lexicon.vocabulary import Vocabulary
from earmark_espnet.adapters.base import AdaptedDecoder, Batch
from earmark_espnet.scorer import ListScorer
from earmark_espnet.whisper.cache import CrossAttentionCache
from earmark_espnet.whisper.decoder import Pass
from earmark_espnet.whisper.tokenizer import tokenizer_for
from earmark_espnet.whisper.trie_scorer import TrieScorer

ONLY_FLAT = "look-ahead gates the paper's rewards, which are flat: with refund=false, also set reward=flat"


class LookaheadDecoder(AdaptedDecoder):
    method = "lookahead"
    latest: tuple[torch.Tensor, Pass] | None = None  # the hypotheses that were scored last, and their pass

    def adapt(self, steps: int = 2) -> None:
        """`steps` is the paper's K."""
        self.adapter["lookahead"] = Lookahead(self.layers[-1], self.decoder.layer_norm, steps)
        self.layers = [*self.decoder.layers, *self.adapter["lookahead"].layers]

    def _score(self, ys: torch.Tensor, states: list[Any]) -> tuple[torch.Tensor, list[Any]]:
        run, new = self._resume(states, ys)
        logits, self.latest = self.linear(self.output, self.run(run, new)[:, -1]), (ys, run)
        return self._finish(run, logits, states, ys)

    def predict(self, ys: torch.Tensor) -> torch.Tensor:
        """Logits of the later tokens, (hypotheses, K - 1, vocab). It must follow every `batch_score`, or none."""
        if self.latest is None or not torch.equal(self.latest[0], ys[:: max(len(ys) // len(self.latest[0]), 1)]):
            raise EarmarkError("the look-ahead decoder must come before its scorer among a search's scorers")
        hidden = torch.stack([each[:, -1] for each in self.later_states(self.latest[1])], 1)
        return self.linear(self.output, hidden).float().repeat_interleave(len(ys) // len(hidden), 0)

    def later_states(self, run: Pass) -> list[torch.Tensor]:
        norms, first = self.adapter["lookahead"].norms, len(self.decoder.layers)
        return [norm(self._layer(run, first + k, run.before_last.detach())) for k, norm in enumerate(norms)]

    def loss(self, encoded: torch.Tensor, batch: Batch) -> torch.Tensor:
        _, targets = self._teach(batch.sequences, batch.prompt_length)
        frozen, output = self._frozen(encoded, batch), self._output_layer(batch)
        later = self.later_states(Pass(self._project_for_later(encoded), before_last=frozen.before_last))
        targets, taught = output.columns(targets), targets != IGNORED
        loss = lookahead_loss([functional.linear(each, output.weight.detach()) for each in later], targets)
        if not self.fine_tune:
            return loss
        return loss + functional.cross_entropy(output(frozen.final[taught]), targets[taught])

    @contextmanager
    def searching(
        self, search: Any, biasers: Sequence[Biaser], tokenizer: Any, scorer: ListScorer | None
    ) -> Iterator[Any]:
        """The gate is for rewards that are not refunded. A search that refunds them needs none."""
        if isinstance(scorer, TrieScorer):
            scorer.predict = self.predict
        elif scorer and not biasers[0].options.refund:
            raise EarmarkError(ONLY_FLAT)
        with super().searching(search, biasers, tokenizer, scorer):
            yield scorer

    def _project_for_later(self, encoded: torch.Tensor) -> CrossAttentionCache:
        """The places of Whisper's own layers are only filled."""
        audio, own = self.project(encoded, self.adapter["lookahead"].layers), len(self.decoder.layers)
        return CrossAttentionCache(audio.keys[:1] * own + audio.keys, audio.values[:1] * own + audio.values, audio.rows)


class LookaheadScorer(TrieScorer):
    """The paper's reward, for a search of your own in which `decoder` comes first. `strength` multiplies its 3."""

    def __init__(self, phrases: Phrases, token_list: Sequence[str], decoder: LookaheadDecoder, **options: Any) -> None:
        settings = Options().updated({"reward": "flat", **options, "refund": False})
        if settings.reward != "flat":
            raise EarmarkError(ONLY_FLAT)
        biaser = Biaser(PhraseList.of(phrases), Vocabulary.of(token_list), settings)
        super().__init__([biaser], tokenizer_for(decoder.name))
        self.predict, self.respell = decoder.predict, biaser.respell
