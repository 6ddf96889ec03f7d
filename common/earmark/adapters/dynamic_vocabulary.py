"""A dynamic vocabulary, method B of "How to Recognize New Words" (arXiv 2608.05759): equation 5.

With `first_token`, earmark's variant, an entry's logit starts from that of its first token, which the frozen model
already knows how to predict.
"""

from collections.abc import Sequence

import torch
from torch import nn

from earmark.adapters.phrase_encoder import Entries


class DynamicVocabulary(nn.Module):
    def __init__(self, size: int, first_token: bool = False, embeds: bool = True) -> None:
        super().__init__()
        self.first_token = first_token
        self.linear2, self.linear3 = nn.Linear(size, size), nn.Linear(size, size)
        nn.init.zeros_(self.linear3.weight)
        self.linear4 = nn.Linear(size, size) if embeds else None
        if self.linear4:  # Whisper's embeddings are this small
            nn.init.normal_(self.linear4.weight, std=1e-3)
            nn.init.zeros_(self.linear4.bias)

    def extend(self, states: torch.Tensor, logits: torch.Tensor, entries: Entries) -> torch.Tensor:
        """(..., vocab) logits of (..., size) final states -> (..., vocab + entries)"""
        context = self.linear2(states) @ self.linear3(entries.summaries).T / states.shape[-1] ** 0.5
        return torch.cat([logits, context + logits[..., entries.tokens[:, 0]] if self.first_token else context], -1)

    def embed(self, tokens: torch.Tensor, embeddings: torch.Tensor, entries: Entries) -> torch.Tensor:
        """Ids past the vocabulary are entries."""
        assert self.linear4
        static = embeddings[tokens.clamp(max=len(embeddings) - 1)]
        dynamic = self.linear4(entries.summaries[(tokens - len(embeddings)).clamp(min=0)])
        return torch.where((tokens >= len(embeddings))[..., None], dynamic, static)


def expand(tokens: Sequence[int], entries: Sequence[Sequence[int]], vocab_size: int) -> list[int]:
    """Each dynamic token as its entry's ordinary ones."""
    return [part for token in tokens for part in (entries[token - vocab_size] if token >= vocab_size else [token])]
