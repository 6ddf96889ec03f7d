"""Whisper with context attention (method A)."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from earmark.adapters.context_attention import IGNORED, RECENT, ContextAttention, Pointer, context_loss
from earmark.adapters.phrase_encoder import PADDING
from earmark_espnet.adapters.base import AdaptedDecoder, Batch
from earmark_espnet.whisper.decoder import Pass

NO_TOKEN = PADDING - 1


class ContextAttentionDecoder(AdaptedDecoder):
    method = "context-attention"
    reward_weight = 0.5  # both raise the same tokens. At 1, on dev-other, phrases took the place of whole clauses.

    def adapt(self, guidance: float = 1.0, pointer: bool = False, offset: float = 0.0, offset_all: float = 0.0) -> None:
        """`guidance` is the paper's lambda. With `pointer`, earmark's variant takes the place of the paper's layers."""
        self.guidance, self.offsets = guidance, (offset_all, offset)
        if pointer:
            self.adapter["pointer"] = Pointer(self.size)
        else:
            self.adapter["layers"] = nn.ModuleList(ContextAttention(self.size, self.heads) for _ in self.layers)
            self.adapter["dummy"] = nn.Embedding(1, self.size, _weight=torch.zeros(1, self.size))
            for part in self.adapter["phrases"].back.parameters():  # the states are large, and the scores not scaled
                part.data *= 0.01

    def batch_score(self, ys: torch.Tensor, states: list[Any], xs: torch.Tensor, xs_mask: Any = None) -> Any:
        def attend(layer: int, x: torch.Tensor) -> torch.Tensor:
            return torch.cat(
                [self._attend(layer, rows, own.entries)[0] if own else rows for own, rows in self._by_utterance(x)]
            )

        run, new = self._resume(states, ys)
        run.after_audio = None if "pointer" in self.adapter else attend
        hidden = self.run(run, new)[:, -1]
        logits = self.linear(self.output, hidden)
        if "pointer" in self.adapter:
            parts, offsets = [], (0, 0) if self.rewarded else self.offsets
            for own, its_hidden, its_logits, history in self._by_utterance(hidden, logits, ys):
                history = functional.pad(history, (own.entries.tokens.shape[1] if own else 0, 0), value=NO_TOKEN)
                parts.append(
                    self.adapter["pointer"](its_hidden, its_logits, history, own.entries, self.eos, offsets)[0]
                    if own
                    else its_logits
                )
            logits = torch.cat(parts)
        return self._finish(run, logits, states)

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

        hidden = self.run(
            Pass(self.project(encoded), after_audio=None if "pointer" in self.adapter else attend), inputs
        )[taught]
        logits = self.linear(self.output, hidden)
        if "pointer" in self.adapter:
            longest = max(entries.tokens.shape[1], RECENT)
            history = functional.pad(inputs, (longest - 1, 0), value=NO_TOKEN).unfold(1, longest, 1)[taught]
            logits, *scores = self.adapter["pointer"](hidden, logits, history, entries, self.eos)
        return context_loss(logits, targets[taught], scores, items[taught], self.guidance)

    def _attend(self, layer: int, x: torch.Tensor, entries: Any) -> tuple[torch.Tensor, torch.Tensor]:
        return self.adapter["layers"][layer](x, entries, self.adapter["dummy"].weight[0])
