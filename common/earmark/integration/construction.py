"""Lets a plugin finish a toolkit's objects as they are built, wherever a script builds them."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any

_is_building = ContextVar("is_building", default=False)


def after_construction(base: Any, finish: Callable[[Any], None]) -> None:
    """Call `finish` on each new object of a class or of any subclass, even one that is defined later.

    One that is built as a part of another, such as Canary's aligner, is left as it is.
    """

    def watch(kind: Any) -> None:
        if "__init__" in vars(kind):
            kind.__init__ = _finishing(kind.__init__, finish)

    def watch_new(kind: Any, **arguments: Any) -> None:
        super(base, kind).__init_subclass__(**arguments)
        watch(kind)

    pending, seen = [base], set()
    while pending:
        if (kind := pending.pop()) not in seen:
            seen.add(kind)
            watch(kind)
            pending += kind.__subclasses__()
    base.__init_subclass__ = classmethod(watch_new)


def _finishing(construct: Callable[..., None], finish: Callable[[Any], None]) -> Callable[..., None]:
    @wraps(construct)
    def construct_and_finish(self: Any, *args: Any, **kwargs: Any) -> None:
        is_outermost, token = not _is_building.get(), _is_building.set(True)
        try:
            construct(self, *args, **kwargs)
        finally:
            _is_building.reset(token)
        if is_outermost:
            finish(self)

    return construct_and_finish
