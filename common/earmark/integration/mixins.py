"""Gives a toolkit's object more behavior by swapping its class, and takes it away again."""

import copyreg
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any


class Mixin:
    """A mixed object keeps its class's name, so a toolkit that saves that name still finds the stock class."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...  # the stock class has many more

    @property
    def stock(self) -> Any:
        """The methods of the class that the object had before."""
        return super()

    def __reduce_ex__(self, protocol: Any) -> Any:
        state = super().__reduce_ex__(2)[2:]
        return _new, (type(self).__bases__[1], type(self).__bases__[-1]), *state


def mix(target: Any, mixin: type[Mixin]) -> None:
    if not isinstance(target, mixin):
        target.__class__ = _mixed(mixin, type(target))  # type: ignore[arg-type]


def unmix(target: Any) -> None:
    if isinstance(target, Mixin):
        target.__class__ = type(target).__bases__[-1]


@contextmanager
def overriding(target: Any, **attributes: Any) -> Iterator[None]:
    """In the meantime, one object has these in the place of its class's."""
    vars(target).update(attributes)
    try:
        yield
    finally:
        for name in attributes:
            del vars(target)[name]


@cache
def _mixed(mixin: type, stock: type) -> type:
    make, names = type(stock), {"__module__": stock.__module__}
    # Python swaps only classes of one layout, which it takes from the first base.
    return make(stock.__name__, (make(stock.__name__, (stock,), dict(names)), *mixin.__mro__[:-1], stock), names)


def _new(mixin: type, stock: type) -> Any:
    return copyreg.__newobj__(_mixed(mixin, stock))  # type: ignore[attr-defined]
