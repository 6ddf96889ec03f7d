"""Context attention, method A of "How to Recognize New Words" (arXiv 2608.05759): section III-B and equation 4.

`Pointer` is earmark's variant. It also picks one entry or the dummy, and is trained by the same two losses. It sits
after the output layer, scores an entry by the token of it that would come next, and raises that token's logit.
"""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from earmark.adapters.phrase_encoder import PADDING, Entries
from earmark.adapters.token_features import OUTPUT_SCALE, loss_features

IGNORED = -100  # a position without a target
POINTER_SIZE = 64
RECENT = 10  # tokens
# Before training, an entry scores minus this share of its token's loss, and a token is raised by about this many nats.
LOSS_WEIGHT, FIRST_RAISE = 0.5, 3.0


class ContextAttention(nn.Module):
    """One layer, as published. It starts as the identity."""

    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(size, heads, batch_first=True)
        nn.init.zeros_(self.attention.out_proj.weight)

    def forward(self, inputs: torch.Tensor, entries: Entries, dummy: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """From (..., size) to the same, and the (..., 1 + entries) scores, in which the dummy is first."""
        scores = inputs @ torch.cat([dummy[None], entries.summaries]).T
        picked = scores.argmax(-1) - 1
        rows, outputs = picked[picked >= 0], inputs.clone()
        embedded, padding = entries.embedded[rows], entries.tokens[rows] == PADDING
        if len(rows):
            attended, _ = self.attention(inputs[picked >= 0][:, None], embedded, embedded, padding, need_weights=False)
            outputs[picked >= 0] += attended[:, 0]
        return outputs, scores


class Pointed(NamedTuple):
    logits: torch.Tensor  # (positions, vocab)
    scores: torch.Tensor  # (positions, 1 + entries)
    token: torch.Tensor  # (positions, 1): the one that was raised
    opinion: torch.Tensor  # (positions, 1): the model's own log-probability of it if it continues an entry, or else 0


class Pointer(nn.Module):
    def __init__(self, size: int, spelling_features: int = 0) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(size, POINTER_SIZE), nn.Linear(size, POINTER_SIZE)
        nn.init.zeros_(self.key.weight)
        self.judge = nn.Sequential(nn.Linear(6 + spelling_features, 32), nn.SiLU(), nn.Linear(32, 2))

    def forward(
        self,
        states: torch.Tensor,
        logits: torch.Tensor,
        history: torch.Tensor,
        entries: Entries,
        spelling: torch.Tensor,
        end: int,
        offsets: tuple[float, float] = (0, 0),
    ) -> Pointed:
        """(positions, size) final states and their logits, with the (positions, some) tokens that led to them.

        `spelling` has (positions, entries, any) features. The first offset favors every entry, and the second further
        one that is partly written.
        """
        lengths = (entries.tokens != PADDING).sum(1)
        written = torch.zeros(len(history), len(lengths), dtype=torch.long, device=history.device)
        for count in range(1, entries.tokens.shape[1]):
            begun = (history[:, None, -count:] == entries.tokens[:, :count]).all(-1) & (count < lengths)
            written.masked_fill_(begun, count)
        following = entries.tokens[torch.arange(len(lengths)), written]  # (positions, entries)
        loss, of_loss = loss_features(logits, following)
        likeness = (
            self.query(functional.layer_norm(states, states.shape[-1:])) @ self.key(entries.summaries).T / POINTER_SIZE
        )
        features = (
            *of_loss,
            (written > 0) * 2.0,
            written / 2,
            (lengths - written) / 2,
            *(spelling * (written == 0)[..., None]).unbind(-1),
        )
        score, bonus = self.judge(torch.stack(features, -1).to(states)).unbind(-1)
        likeness = likeness + offsets[0] + offsets[1] * (written > 0)
        scores = functional.pad(OUTPUT_SCALE * score - LOSS_WEIGHT * loss + likeness, (1, 0))
        # Against loops, an entry is not begun at the end of the speech, or if it was begun a moment ago.
        stale = (history[:, -RECENT:, None] == entries.tokens[:, 0]).any(1) | (logits.argmax(-1, keepdim=True) == end)
        picked = scores.masked_fill(functional.pad(stale & (written == 0), (1, 0)), -torch.inf).argmax(-1, keepdim=True)
        entry = (picked - 1).clamp(min=0)
        raised = functional.softplus(OUTPUT_SCALE * bonus + likeness + FIRST_RAISE).gather(1, entry) * (picked > 0)
        token, continues = following.gather(1, entry), (written > 0).gather(1, entry) & (picked > 0)
        return Pointed(logits.scatter_add(1, token, raised), scores, token, -loss.gather(1, entry) * continues)


def context_loss(
    logits: torch.Tensor, targets: torch.Tensor, scores: list[torch.Tensor], items: torch.Tensor, guidance: float
) -> torch.Tensor:
    """Section III-C, over (positions,) targets. `items` holds G_t, and `guidance` is lambda."""
    guided = [functional.cross_entropy(layer, items, ignore_index=IGNORED) for layer in scores]
    return functional.cross_entropy(logits, targets, ignore_index=IGNORED) + guidance * torch.stack(guided).mean()
