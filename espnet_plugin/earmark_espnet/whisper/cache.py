"""What every step of Whisper's decoder needs of the audio."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import torch
from torch.nn import functional


@dataclass(eq=False)
class CrossAttentionCache:
    """Each layer's keys and values, (utterances, heads, frames, head size), of which only `rows` are attended to."""

    keys: list[torch.Tensor]
    values: list[torch.Tensor]
    rows: Sequence[int]
    openings: dict[int, torch.Tensor] = field(default_factory=dict)  # the decoder's first step for each row, once run
    trees: dict[int, Any] = field(default_factory=dict)  # and all that has been forced on it

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, places: Sequence[int]) -> "CrossAttentionCache":
        """Some of its utterances. Nothing is copied."""
        return replace(self, rows=[self.rows[place] for place in places])

    def attend(self, layer: int, queries: torch.Tensor) -> torch.Tensor:
        """Both are (utterances, heads, queries, head size)."""
        keys, values = self.keys[layer], self.values[layer]
        mixed = [functional.scaled_dot_product_attention(queries[own], keys[at], values[at]) for own, at in self._runs]
        return mixed[0] if len(mixed) == 1 else torch.cat(mixed)

    @cached_property
    def _runs(self) -> list[tuple[slice, slice]]:
        """The places of utterances whose rows follow each other, and those rows."""
        runs = []
        for gap, run in groupby(range(len(self)), key=lambda place: self.rows[place] - place):
            places = list(run)
            runs.append((slice(places[0], places[-1] + 1), slice(places[0] + gap, places[-1] + gap + 1)))
        return runs
