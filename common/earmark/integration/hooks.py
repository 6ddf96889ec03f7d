"""Checks that a toolkit still has the private parts that a plugin relies on."""

from importlib.metadata import version
from operator import attrgetter
from typing import Any

from earmark.errors import EarmarkError


def require_hooks(distribution: str, target: Any, *paths: str) -> None:
    """Without this, an override of a method that is gone would never run, and the list would be ignored."""
    for path in paths:
        try:
            attrgetter(path)(target)
        except AttributeError:
            name = getattr(target, "__name__", type(target).__name__)
            raise EarmarkError(
                f"{distribution} {version(distribution)} has no {name}.{path}, which earmark relies on: "
                f"upgrade earmark, or install an earlier {distribution}"
            ) from None
