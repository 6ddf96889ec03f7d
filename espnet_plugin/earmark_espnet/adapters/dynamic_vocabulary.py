"""Whisper with a dynamic vocabulary (method B)."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.nn import functional

from earmark.adapters.context_attention import IGNORED
from earmark.adapters.dynamic_vocabulary import DynamicVocabulary, expand, held_back, second_thoughts, with_offset
from earmark.errors import EarmarkError
from earmark.search.biaser import Biaser
from earmark.search.lexicon.index import crowding
from earmark_espnet.adapters.base import AdaptedDecoder, Batch
from earmark_espnet.scorer import ListScorer
from earmark_espnet.whisper.cache import CrossAttentionCache
from earmark_espnet.whisper.decoder import Pass


class DynamicVocabularyDecoder(AdaptedDecoder):
    method = "dynamic-vocabulary"

    def adapt(
        self,
        first_token: bool = False,
        spell_out: bool = False,
        rescore: float = 0.0,
        bonus: float = 0.0,
        offset: float = 0.0,
    ) -> None:
        """The defaults are the paper's.

        With `spell_out`, Whisper is fed an entry's ordinary tokens, and `rescore` weighs what it thinks of those after
        the first, against a `bonus`. In a search, `offset` is added to an entry's logit.
        """
        self.spell_out, self.rescore, self.bonus, self.offset = spell_out, rescore, bonus, offset
        summary_size = self.adapter["phrases"].back.out_features
        self.adapter["vocabulary"] = DynamicVocabulary(
            self.size, first_token, not spell_out, summary_size, self.spelling_features
        )

    def warm_up(self, steps: int, batches: Iterable[tuple[torch.Tensor, Batch]]) -> None:
        self.adapter["vocabulary"].warm_up(self.adapter["phrases"], self.text_embeddings, steps)

    @contextmanager
    def searching(
        self, search: Any, biasers: Sequence[Biaser], tokenizer: Any, scorer: ListScorer | None
    ) -> Iterator[Any]:
        with super().searching(search, biasers, tokenizer, scorer):
            others = set(search.scorers) - {"decoder"}
            if others:
                raise EarmarkError(f"a dynamic vocabulary cannot be searched together with {', '.join(sorted(others))}")
            stock = search.n_vocab, search.token_list
            self.holds_back = bool(self.bonus) and search.beam_size > 1
            self.added = max(len(own.tokens) if own else 0 for own in self.lists)
            self.spare = self.spell_out * max(own.entries.tokens.shape[1] if own else 0 for own in self.lists)
            search.n_vocab, search.token_list = search.n_vocab + self.added, None  # the list is only for logging
            if scorer:
                scorer.dynamic_tokens = self.added
            try:
                yield scorer
            finally:
                search.n_vocab, search.token_list = stock

    def written(self, utterance: int, sequence: list[int]) -> list[int]:
        own = self.lists[utterance]
        return expand(sequence, own.tokens, self.output.out_features) if own else sequence

    def _score(self, ys: torch.Tensor, states: list[Any]) -> tuple[torch.Tensor, list[Any]]:
        vocabulary, opinion = self.adapter["vocabulary"], torch.zeros(len(ys), device=ys.device)
        if states[0][1] is None or not self.spell_out:
            run, new = self._resume(states, ys)
            real = (new != self.eos).cummax(1).values  # of a prompt, which may be padded
            hidden = self.run(run, new, None if self.spell_out else self._embed(run.audio, new))[:, -1]
        else:
            run, real, hidden, opinion = self._feed_spellings(ys, states)
        parts = []
        for own, its_hidden, logits in self._by_utterance(run.audio, hidden, self.linear(self.output, hidden)):
            if own:
                logits = vocabulary.extend(its_hidden, logits, own.entries, self._spelling(logits, own.entries))
                logits[:, self.output.out_features :] -= crowding(len(own.tokens), self.crowded_from)
            parts.append(
                functional.pad(logits, (0, self.output.out_features + self.added - logits.shape[1]), value=-torch.inf)
            )
        extended = torch.cat(parts)
        if self.offset and not self.rewarded:
            extended = with_offset(extended, ys, self.output.out_features, self.offset)
        scores, following = self._finish(run, extended, states, ys)
        owed = self._defer(scores, ys, states) if self.holds_back else [None] * len(ys)
        scores += second_thoughts(opinion, ys, self.rescore, 0 if self.rewarded else self.bonus)[:, None]
        return scores, [(*state, *own) for state, *own in zip(following, real, owed, strict=True)]

    def _defer(self, scores: torch.Tensor, ys: torch.Tensor, states: list[Any]) -> torch.Tensor:
        """Pay what the last step held back, and return what this one does. The end token has no later step."""
        size = self.output.out_features
        owed = held_back(scores, size)
        scores[:, :size] -= owed[:, :1]
        scores[:, self.eos] += owed[:, 0]
        scores[:, size:] -= owed[:, 1:]
        if states[0][1] is not None:
            taken = (ys[:, -1:] - size + 1).clamp(min=0)
            scores += torch.stack([state[3] for state in states]).gather(1, taken)
        return owed

    def loss(self, encoded: torch.Tensor, batch: Batch) -> torch.Tensor:
        entries, size, vocabulary = self.encode(batch.entries), self.output.out_features, self.adapter["vocabulary"]
        rewritten = [list(tokens) for tokens in batch.sequences]
        for tokens, found in zip(rewritten, batch.found, strict=True):
            for start, stop, entry in reversed(found):
                tokens[start:stop] = [size + entry] + [IGNORED] * (stop - start - 1 if self.spell_out else 0)
        inputs, targets = self._teach(rewritten, batch.prompt_length)
        if self.spell_out:
            hidden = self._frozen(encoded, batch).final
        else:
            embedded = vocabulary.embed(inputs, self.output.weight, entries)
            hidden = self.run(Pass(self.project(encoded)), inputs, embedded)
        output, taught = self._output_layer(batch), targets != IGNORED
        entries = entries._replace(tokens=output.columns(entries.tokens))
        logits = output(hidden[taught])
        logits = vocabulary.extend(hidden[taught], logits, entries, self._spelling(logits, entries, output.kept))
        return functional.cross_entropy(logits, output.columns(targets[taught]))

    def _embed(self, audio: CrossAttentionCache, tokens: torch.Tensor) -> torch.Tensor:
        embed, static = self.adapter["vocabulary"].embed, self.output.weight
        parts = self._by_utterance(audio, tokens)
        return torch.cat([embed(rows, static, own.entries) if own else static[rows] for own, rows in parts])

    def _feed_spellings(
        self, ys: torch.Tensor, states: list[Any]
    ) -> tuple[Pass, torch.Tensor, torch.Tensor, torch.Tensor]:
        """Run each hypothesis's latest token, or its entry's tokens. Shorter rows are padded on the left.

        Returns the pass, which of its slots are real, the last states, and the log-probability of the later tokens.
        """
        latest = zip(states[0][0].rows, ys[:, -1].view(len(states[0][0]), -1).tolist(), strict=True)
        spelled = [self.written(utterance, [token]) for utterance, tokens in latest for token in tokens]
        width = max(map(len, spelled))
        new = ys.new_tensor([[IGNORED] * (width - len(tokens)) + tokens for tokens in spelled])
        real = torch.cat([torch.stack([state[2] for state in states]), new != IGNORED], 1)
        run, _ = self._resume(states, new, width)
        slots = torch.arange(real.shape[1], device=ys.device)
        run.sees = (real[:, None] & (slots <= slots[-width:, None]))[:, None]
        hidden = self.run(run, new.clamp(min=0))
        rows, places = (new[:, :-1] != IGNORED).nonzero().T
        opinion = hidden.new_zeros(len(ys))
        if len(rows) and (self.rescore or self.bonus):
            log_probs = self.linear(self.output, hidden[rows, places]).log_softmax(-1)
            opinion.index_add_(0, rows, log_probs.gather(1, new[rows, places + 1, None])[:, 0])
        return run, real, hidden[:, -1], opinion
