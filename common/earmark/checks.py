"""Checks of the numbers that users give. True and False, which Python takes for numbers, are none."""

import math
from numbers import Real
from typing import Any

from earmark.errors import EarmarkError


def is_amount(value: Any) -> bool:
    """Whether it is a finite number from 0 up."""
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= value < math.inf  # type: ignore[operator]


def check_count(name: str, value: Any) -> None:
    if type(value) is not int or value < 1:
        raise EarmarkError(f"{name} must be a whole number from 1 up, not {value!r}")
