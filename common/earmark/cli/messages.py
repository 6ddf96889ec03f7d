"""What goes to standard error."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def tell(message: str) -> None:
    tqdm.write(f"earmark: {message}", file=sys.stderr)


def progress(items: Iterable[T], total: int | None, unit: str = "recording") -> Iterable[T]:
    """With a bar, on a terminal."""
    return tqdm(items, total=total, unit=unit, disable=None, leave=False)
