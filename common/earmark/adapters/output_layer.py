"""A recognizer's output layer for one training step, cut down to the tokens that matter in it (Jean et al. 2015).

In a small Whisper the whole layer is half of a step's time, and nearly all of its tokens have no probability.
"""

import torch
from torch.nn import functional


class OutputLayer:
    """Only the `kept` rows of a (vocab, size) weight, or with None all of them."""

    def __init__(self, weight: torch.Tensor, kept: torch.Tensor | None = None) -> None:
        self.vocab_size = len(weight)
        self.kept = None if kept is None else kept[(kept >= 0) & (kept < len(weight))].unique()
        self.weight = weight if self.kept is None else weight[self.kept]

    def __call__(self, states: torch.Tensor) -> torch.Tensor:
        """(..., size) -> (..., kept tokens)"""
        return functional.linear(states, self.weight)

    def columns(self, tokens: torch.Tensor) -> torch.Tensor:
        """Where kept tokens are among the logits. Dynamic ones come after them, and padding stays negative."""
        if self.kept is None:
            return tokens
        places = torch.searchsorted(self.kept, tokens.contiguous()) + (tokens - self.vocab_size).clamp(min=0)
        return torch.where(tokens < 0, tokens, places)
