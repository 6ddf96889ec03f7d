"""A dynamic vocabulary, method B of "How to Recognize New Words" (arXiv 2608.05759): equation 5.

With `first_token`, earmark's variant, an entry's logit starts from that of its first token, which the frozen model
already knows how to predict.
"""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from earmark.adapters.phrase_encoder import PADDING, Entries, PhraseEncoder
from earmark.adapters.token_features import OUTPUT_SCALE, loss_features
from earmark.adapters.warm_up import Standard, imitate, last_of

HELD_BELOW = 0.5  # nats, so that an ordinary token that is nearly the best also stays ahead


class DynamicVocabulary(nn.Module):
    def __init__(
        self,
        size: int,
        first_token: bool = False,
        embeds: bool = True,
        summary_size: int | None = None,
        spelling_features: int = 0,
    ) -> None:
        super().__init__()
        self.first_token = first_token
        self.linear2, self.linear3 = nn.Linear(size, size), nn.Linear(summary_size or size, size)
        nn.init.zeros_(self.linear3.weight)
        self.linear4 = nn.Linear(summary_size or size, size) if embeds else None
        if self.linear4:  # Whisper's embeddings are this small
            nn.init.normal_(self.linear4.weight, std=1e-3)
            nn.init.zeros_(self.linear4.bias)
        self.judge = None
        if spelling_features:
            self.judge = nn.Sequential(nn.Linear(4 + spelling_features, 32), nn.SiLU(), nn.Linear(32, 1))

    @torch.no_grad()
    def warm_up(self, encoder: PhraseEncoder, embeddings: torch.Tensor, steps: int) -> None:
        """Start an entry with the logit of its first token, and have it fed back as its last.

        Whisper's logits move together by tens of nats, so new ones that start at 0 are out of reach. Of the simple
        stand-ins for a word, its last token is the one after which Whisper best goes on.
        """

        def first_and_last(tokens: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
            return torch.cat([tokens[:, 0], last_of(tokens, lengths)], -1)

        standard, size = Standard(embeddings), embeddings.shape[1]
        readout = imitate(encoder, embeddings, first_and_last, 2 * size, steps)
        halves = zip((self.linear3, self.linear4), readout.weight.chunk(2), readout.bias.chunk(2), strict=True)
        for linear, weight, bias in halves:
            if linear:
                linear.weight.copy_(weight * standard.spread)
                linear.bias.copy_(bias * standard.spread + standard.mean)
        self.linear2.weight.copy_(torch.eye(size) * size**0.5 * (not self.first_token))
        self.linear2.bias.zero_()

    def extend(
        self, states: torch.Tensor, logits: torch.Tensor, entries: Entries, spelling: torch.Tensor | None = None
    ) -> torch.Tensor:
        """(..., vocab) logits of (..., size) final states -> (..., vocab + entries)

        `spelling` has (..., entries, some) features.
        """
        context = self.linear2(states) @ self.linear3(entries.summaries).T / states.shape[-1] ** 0.5
        first = logits[..., entries.tokens[:, 0]]
        if self.judge and spelling is not None:
            _, of_loss = loss_features(logits, entries.tokens[:, 0].expand_as(first))
            lengths = (entries.tokens != PADDING).sum(1).expand_as(first)
            features = torch.stack([*of_loss, lengths / 2, *spelling.unbind(-1)], -1)
            context = context + OUTPUT_SCALE * self.judge(features.to(states))[..., 0]
        return torch.cat([logits, context + first if self.first_token else context], -1)

    def embed(self, tokens: torch.Tensor, embeddings: torch.Tensor, entries: Entries) -> torch.Tensor:
        """Ids past the vocabulary are entries."""
        assert self.linear4
        static = embeddings[tokens.clamp(max=len(embeddings) - 1)]
        dynamic = self.linear4(entries.summaries[(tokens - len(embeddings)).clamp(min=0)])
        return torch.where((tokens >= len(embeddings))[..., None], dynamic, static)


def with_offset(logits: torch.Tensor, history: torch.Tensor, vocab_size: int, offset: float) -> torch.Tensor:
    """Raise each entry among (hypotheses, vocab + entries) logits, less the same for each use, against loops."""
    uses = torch.zeros_like(logits).scatter_add_(1, history, torch.ones_like(history, dtype=logits.dtype))
    return logits + functional.pad(offset * (1 - uses[:, vocab_size:]), (vocab_size, 0))


def held_back(scores: torch.Tensor, vocab_size: int) -> torch.Tensor:
    """What to pay of (hypotheses, vocab + entries) log-probabilities only a step later: (hypotheses, 1 + entries).

    The first column is for every ordinary token. Until then these score as if there were no list, and no entry scores
    more than the best of them, so a beam drops neither before the entry has been listened to.
    """
    ordinary, entries = scores[:, :vocab_size], scores[:, vocab_size:]
    share = ordinary.logsumexp(1, keepdim=True)
    excess = (entries - ordinary.amax(1, keepdim=True) + HELD_BELOW).clamp(min=0)
    return share + functional.pad(excess, (1, 0))


def second_thoughts(opinion: torch.Tensor, history: torch.Tensor, rescore: float, bonus: float) -> torch.Tensor:
    """What (hypotheses,) earn once the entry that they took is spelled out. Each entry gets its `bonus` only once.

    `opinion` is the model's log-probability of the tokens after the first, and 0 where there are none. Paid earlier,
    as an offset, the bonus would fill a beam with entries before any of them had been listened to.
    """
    is_first_use = (history == history[:, -1:]).sum(1) == 1
    return rescore * opinion + bonus * ((opinion < 0) & is_first_use)


def expand(tokens: Sequence[int], entries: Sequence[Sequence[int]], vocab_size: int) -> list[int]:
    """Each dynamic token as its entry's ordinary ones."""
    return [part for token in tokens for part in (entries[token - vocab_size] if token >= vocab_size else [token])]
