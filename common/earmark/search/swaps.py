"""Edits in a model's own tokens."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")


class Swap(NamedTuple):
    """Tokens to put in place of `tokens[start:stop]`."""

    start: int
    stop: int
    tokens: list[int]


def apply_swaps(tokens: Sequence[int], swaps: Sequence[Swap], start: int = 0, stop: int | None = None) -> list[int]:
    """`tokens[start:stop]` after swaps that are in order and lie within it."""
    swapped: list[int] = []
    for swap in swaps:
        swapped += [*tokens[start : swap.start], *swap.tokens]
        start = swap.stop
    return [*swapped, *tokens[start:stop]]


def carry_over(values: Sequence[T], swaps: Sequence[Swap]) -> list[T]:
    """Something known of each token, such as its frame, for the swapped tokens: new ones spread over the old."""
    spread = [np.linspace(swap.start, swap.stop - 1, len(swap.tokens)).round().astype(int).tolist() for swap in swaps]
    origins = apply_swaps(
        range(len(values)), [swap._replace(tokens=at) for swap, at in zip(swaps, spread, strict=True)]
    )
    return [values[origin] for origin in origins]
