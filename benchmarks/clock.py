"""Processor time, without that of the kernels' first use."""

import time
from collections.abc import Callable
from typing import Any

from numba.core.event import install_recorder


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """Its result and its seconds. Work for which a kernel had to be compiled or loaded is done again."""
    with install_recorder("numba:compiler_lock") as compilations:
        start, result = time.process_time(), work()
        seconds = time.process_time() - start
    return timed(work) if compilations.buffer else (result, seconds)
