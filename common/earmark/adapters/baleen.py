"""BaLEEN (Taguchi, Kubo and Charakorn 2026, arXiv 2609.36913): section 3, and the baseline of section 5.

The paper leaves out its normalization layers. Here each stands before its attention or feed-forward layer.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from earmark.adapters.text_models import Speller, text_model
from earmark.errors import EarmarkError
from earmark.search.lexicon.index import crowding


@dataclass(frozen=True)
class Settings:
    """The `baleen` or `logit_attention` block of a config. The defaults are the paper's."""

    layers: Any = "all"
    text_model: str = "google/byt5-small"  # or "characters", or "pieces"
    text_layer: int = 7
    latents: int = 16
    size: int = 512
    hard_negatives: int = 20  # the most that are mixed into a training list
    word_lists: float = 0.0  # the share of training lists that have any words of the text, and not its keywords
    temperature: float = 1.0  # of the CTC loss. Above 1, words that an overconfident model has right also count.
    crowded_from: int | None = None  # phrases. BaLEEN's offsets for a longer list shrink in proportion.


def choose_layers(layers: str | Sequence[int], count: int) -> list[int]:
    """For 17 layers, the named sets are the paper's."""
    last = count - 1
    named = {
        "late": range(last - 3, count),
        "midlate": range(last - 6, count, 2),
        "uniform": [round(last * quarter / 4) for quarter in (1, 2, 3, 4)],
        "all": range(count),
    }
    if isinstance(layers, str) and layers in named:
        return sorted({layer for layer in named[layers] if layer >= 0})
    if not isinstance(layers, list | tuple) or not layers or not all(layer in range(count) for layer in layers):
        raise EarmarkError(f"layers must be {', '.join(named)} or a list of numbers from 0 to {last}, not {layers!r}")
    return sorted({int(layer) for layer in layers})


class Bottleneck(nn.Module):
    """M = Perceiver(Q, FFN(LM(x))): one block of cross-attention and then self-attention."""

    def __init__(self, settings: Settings, speller: Speller | None) -> None:
        super().__init__()
        size = settings.size
        self.text = text_model(settings.text_model, settings.text_layer, size, speller)
        self.project = nn.Sequential(
            nn.LayerNorm(self.text.size), nn.Linear(self.text.size, size), nn.GELU(), nn.Linear(size, size)
        )
        self.queries = nn.Parameter(0.02 * torch.randn(settings.latents, size))
        self.norm, self.cross = nn.LayerNorm(size), nn.MultiheadAttention(size, 8, batch_first=True)
        self.own = nn.TransformerEncoderLayer(size, 8, 2 * size, 0.0, "gelu", batch_first=True, norm_first=True)

    def forward(self, lists: Sequence[Sequence[str]]) -> torch.Tensor:
        """(lists, latents, size)"""
        states, padding = self.text(lists, self.queries.device)
        context, queries = self.project(states.to(self.queries)), self.queries.expand(len(lists), -1, -1)
        return self.own(queries + self.cross(self.norm(queries), context, context, padding, need_weights=False)[0])


class Baleen(nn.Module):
    """Equations 1 and 2: a list becomes one offset for each chosen layer, which is 0 before training."""

    def __init__(self, settings: Settings, layers: int, encoder_size: int, speller: Speller | None = None) -> None:
        super().__init__()
        self.layers, self.bottleneck = choose_layers(settings.layers, layers), Bottleneck(settings, speller)
        self.maps = nn.ModuleList(nn.Linear(settings.size, encoder_size) for _ in self.layers)
        self.scales, self.crowded_from = nn.Parameter(torch.zeros(len(self.layers))), settings.crowded_from

    def forward(self, lists: Sequence[Sequence[str]]) -> torch.Tensor:
        """(lists, chosen layers, encoder size)"""
        mean = self.bottleneck(lists).mean(1)
        offsets = torch.stack([linear(mean) for linear in self.maps], 1) * self.scales[:, None]
        shares = offsets.new_tensor([math.exp(-crowding(len(phrases), self.crowded_from)) for phrases in lists])
        return offsets * shares[:, None, None]


class LogitAttention(nn.Module):
    """The paper's baseline: s + XAttn(H, M, M), which is s before training."""

    def __init__(self, settings: Settings, encoder_size: int, vocab_size: int, speller: Speller | None = None) -> None:
        super().__init__()
        self.bottleneck, self.query = Bottleneck(settings, speller), nn.Linear(encoder_size, settings.size)
        self.attention = nn.MultiheadAttention(settings.size, 8, batch_first=True)
        self.output = nn.Linear(settings.size, vocab_size, bias=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, lists: Sequence[Sequence[str]]) -> torch.Tensor:
        return self.bottleneck(lists)

    def bias(self, encoded: torch.Tensor, latents: torch.Tensor) -> torch.Tensor:
        """What to add to the logits of (batch, frames, encoder size) states."""
        return self.output(self.attention(self.query(encoded), latents, latents, need_weights=False)[0])
