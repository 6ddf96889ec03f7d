"""The processor time that some work takes."""

import time
from collections.abc import Callable
from typing import Any

from numba.core.event import install_recorder


def seconds(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """Its result and its seconds. Work for which a kernel had to be compiled or loaded is done again."""
    results = []
    with install_recorder("numba:compiler_lock") as compilations:
        taken = seconds(lambda: results.append(work()))
    return timed(work) if compilations.buffer else (results[0], taken)
