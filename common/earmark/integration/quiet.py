"""Silences the toolkits, which log and print a great deal while they load."""

import io
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout

from earmark.errors import EarmarkWarning


@contextmanager
def quiet(enabled: bool = True) -> Iterator[None]:
    """Downloads still show their progress, and earmark's own warnings still appear."""
    if not enabled:
        yield
        return
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(), redirect_stdout(_Discard()):
            warnings.simplefilter("ignore")
            warnings.simplefilter("default", EarmarkWarning)
            yield
    finally:
        logging.disable(before)


@contextmanager
def mute() -> Iterator[None]:
    """For importing a toolkit, which also prints to standard error. It acts only within `quiet`."""
    with redirect_stderr(_Discard() if isinstance(sys.stdout, _Discard) else sys.stderr):
        yield


class _Discard(io.TextIOBase):
    """A logger made in the meantime keeps this as its stream, so it must not fill up."""

    def write(self, text: str) -> int:
        return len(text)
