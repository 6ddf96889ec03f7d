"""K-step look-ahead (Kwok and Yip 2025, arXiv 2509.09196): a gate on the trie's reward, so it needs no refund.

The trie here is over characters, so a token that splits a phrase differently from the tokenizer also continues it.
"""

import copy
from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from earmark.adapters.context_attention import IGNORED
from earmark.search.fusion.graph import ContextGraph
from earmark.search.lexicon.trie import NONE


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


def gate(
    graph: ContextGraph, states: torch.Tensor, arcs: torch.Tensor, scores: torch.Tensor, ahead: torch.Tensor
) -> torch.Tensor:
    """Keep a token's reward only if it completes a phrase, or if the predicted later tokens continue one.

    `arcs` and `scores` are (hypotheses, vocab), and `ahead` has the (hypotheses, K - 1, top) predicted tokens.
    """
    rows, tokens = (scores > 0).nonzero().T
    reached, origins = (
        graph.step(states[rows], arcs[rows, tokens], tokens),
        torch.arange(len(rows), device=rows.device),
    )
    passed = graph.is_complete(reached) | graph.is_complete(states[rows]) & ~graph.is_within(reached)
    for predicted in ahead.unbind(1):
        options = predicted[rows[origins]]
        continuing = graph.own_arcs(reached, options)
        paths, picks = (continuing != NONE).nonzero().T
        reached, origins = (
            graph.step(reached[paths], continuing[paths, picks], options[paths, picks]),
            origins[paths],
        )
        passed[origins[graph.is_complete(reached)]] = True
    passed[origins] = True
    return scores.index_put((rows[~passed], tokens[~passed]), scores.new_zeros(()))
