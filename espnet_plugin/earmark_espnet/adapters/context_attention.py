"""Whisper with context attention (method A)."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from earmark.adapters.context_attention import IGNORED, RECENT, ContextAttention, Pointed, Pointer, context_loss
from earmark.adapters.copier import Sample, start_as_copier
from earmark.adapters.phrase_encoder import PADDING, Entries
from earmark.search.lexicon.index import crowding
from earmark_espnet.adapters.base import AdaptedDecoder, Batch
from earmark_espnet.whisper.decoder import Pass

NO_TOKEN = PADDING - 1


class ContextAttentionDecoder(AdaptedDecoder):
    method = "context-attention"
    reward_weight = 0.5  # both raise the same tokens. At 1, on dev-other, phrases took the place of whole clauses.

    def adapt(
        self,
        guidance: float = 1.0,
        heads: int | None = None,
        pointer: bool = False,
        offset: float = 0.0,
        offset_all: float = 0.0,
        rescore: float = 0.0,
    ) -> None:
        """`guidance` is the paper's lambda. With `pointer`, earmark's variant takes the place of the paper's layers.

        In a search, `rescore` weighs what Whisper thinks of the tokens by which the pointer continues an entry.
        """
        self.guidance, self.offsets, self.rescore = guidance, (offset_all, offset), rescore
        if pointer:
            self.adapter["pointer"] = Pointer(self.size, self.spelling_features)
        else:
            self.adapter["layers"] = nn.ModuleList(
                ContextAttention(self.size, heads or self.heads) for _ in self.layers
            )
            self.adapter["dummy"] = nn.Embedding(1, self.size, _weight=torch.zeros(1, self.size))
            for part in self.adapter["phrases"].back.parameters():  # the states are large, and the scores not scaled
                part.data *= 0.01

    @torch.no_grad()
    def warm_up(self, steps: int, batches: Iterable[tuple[torch.Tensor, Batch]]) -> None:
        if "pointer" in self.adapter:
            return
        sample = Sample(*map(torch.cat, zip(*(self._sample(*each) for each in batches), strict=True)))
        modules = self.adapter["phrases"], self.adapter["layers"], self.adapter["dummy"].weight[0]
        start_as_copier(*modules, self.text_embeddings, self.decoder.layer_norm, sample, steps)

    def _score(self, ys: torch.Tensor, states: list[Any]) -> tuple[torch.Tensor, list[Any]]:
        def attend(layer: int, x: torch.Tensor) -> torch.Tensor:
            parts = self._by_utterance(run.audio, x)
            return torch.cat([self._attend(layer, rows, own.entries)[0] if own else rows for own, rows in parts])

        run, new = self._resume(states, ys)
        run.after_audio = None if "pointer" in self.adapter else attend
        hidden = self.run(run, new)[:, -1]
        logits = self.linear(self.output, hidden)
        if "pointer" not in self.adapter:
            return self._finish(run, logits, states, ys)
        opinions = torch.zeros_like(logits)
        for own, its_hidden, its_logits, its_opinions, history in self._by_utterance(
            run.audio, hidden, logits, opinions, ys
        ):
            if own:
                pointed = self._point(own.entries, its_hidden, its_logits, history)
                its_logits.copy_(pointed.logits)
                its_opinions.scatter_(1, pointed.token, pointed.opinion)
        scores, following = self._finish(run, logits, states, ys)
        return scores + self.rescore * opinions, following

    def loss(self, encoded: torch.Tensor, batch: Batch) -> torch.Tensor:
        inputs, targets = self._teach(batch.sequences, batch.prompt_length)
        entries, items, taught, scores = self.encode(batch.entries), torch.zeros_like(targets), targets != IGNORED, []
        for row, found in enumerate(batch.found):
            for start, stop, entry in found:
                items[row, start - 1 : stop - 1] = entry + 1

        def attend(layer: int, x: torch.Tensor) -> torch.Tensor:
            x, layer_scores = self._attend(layer, x, entries)
            scores.append(layer_scores[taught])
            return x

        output = self._output_layer(batch)
        if "pointer" in self.adapter:
            hidden, longest = self._frozen(encoded, batch).final[taught], max(entries.tokens.shape[1], RECENT)
            history = functional.pad(output.columns(inputs), (longest - 1, 0), value=NO_TOKEN).unfold(1, longest, 1)
            entries = entries._replace(tokens=output.columns(entries.tokens))
            logits, end = output(hidden), int(output.columns(inputs.new_tensor(self.eos)))
            spelling = self._spelling(logits, entries, output.kept)
            pointed = self.adapter["pointer"](hidden, logits, history[taught], entries, spelling, end)
            logits, scores = pointed.logits, [pointed.scores]
        else:
            logits = output(self.run(Pass(self.project(encoded), after_audio=attend), inputs)[taught])
        return context_loss(logits, output.columns(targets[taught]), scores, items[taught], self.guidance)

    def _sample(self, encoded: torch.Tensor, batch: Batch) -> Sample:
        inputs, targets = self._teach(batch.sequences, batch.prompt_length)
        taught, states = (targets != IGNORED) & (inputs < self.eos), []

        def keep(_: int, x: torch.Tensor) -> torch.Tensor:
            states.append(x[taught])
            return x

        self.run(Pass(self.project(encoded), after_audio=keep), inputs)
        return Sample(torch.stack(states, 1), inputs[taught], targets[taught])

    def _point(self, entries: Entries, hidden: torch.Tensor, logits: torch.Tensor, ys: torch.Tensor) -> Pointed:
        history = functional.pad(ys, (entries.tokens.shape[1], 0), value=NO_TOKEN)
        spelling, (of_all, of_begun) = self._spelling(logits, entries), (0, 0) if self.rewarded else self.offsets
        crowded = crowding(len(entries.tokens), self.crowded_from)
        offsets = of_all - crowded, of_begun + crowded
        return self.adapter["pointer"](hidden, logits, history, entries, spelling, self.eos, offsets)

    def _attend(self, layer: int, x: torch.Tensor, entries: Entries) -> tuple[torch.Tensor, torch.Tensor]:
        return self.adapter["layers"][layer](x, entries, self.adapter["dummy"].weight[0])
