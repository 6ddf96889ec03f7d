"""K-step look-ahead (Kwok and Yip 2025, arXiv 2509.09196): a gate on the trie's reward, so it needs no refund.

The paper's gate is open or shut. With `fade`, earmark's variant, it scales the reward instead.
"""

import copy
from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from earmark.adapters.context_attention import IGNORED
from earmark.adapters.token_trie import TokenTrie, greatest


class Lookahead(nn.Module):
    """One more decoder layer for each of the K - 1 later tokens. Each starts as a copy of the last layer."""

    def __init__(self, last_layer: nn.Module, final_norm: nn.Module, steps: int = 2) -> None:
        super().__init__()
        self.layers = nn.ModuleList(copy.deepcopy(last_layer) for _ in range(steps - 1))
        self.norms = nn.ModuleList(copy.deepcopy(final_norm) for _ in range(steps - 1))


def lookahead_loss(logits: Sequence[torch.Tensor], targets: torch.Tensor) -> torch.Tensor:
    """`logits[k]`, (batch, tokens, vocab), predicts the (batch, tokens) targets k + 1 places further on."""
    later = [functional.pad(targets[:, k + 1 :], (0, k + 1), value=IGNORED) for k in range(len(logits))]
    later = [each.masked_fill(targets == IGNORED, IGNORED).flatten() for each in later]
    return torch.stack(
        [functional.cross_entropy(each.flatten(0, 1), wanted) for each, wanted in zip(logits, later, strict=True)]
    ).sum()


def gate(trie: TokenTrie, ahead: torch.Tensor, top: int, fade: float = 0.0) -> torch.Tensor:
    """The share of its reward that each node keeps, (hypotheses, nodes), by (hypotheses, K - 1, vocab) logits.

    That is all of it if the node completes a phrase, or if each later token that continues one is among the `top`.
    For a token below those, it falls to none over `fade` nats.
    """
    below = ahead.topk(min(top, ahead.shape[-1])).values[..., -1:] - ahead[..., trie.token]
    openness = (1 - below / fade).clamp(0, 1) if fade else (below <= 0).to(ahead)
    shares = torch.ones_like(openness[:, 0])
    for of_step in reversed(openness.unbind(1)):
        shares = greatest(torch.minimum(of_step, shares), trie.parent, len(trie.parent)).masked_fill(
            trie.is_complete, 1
        )
    return shares
