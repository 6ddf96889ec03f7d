"""Spreads a command's jobs over processes or machines, with dask."""

import argparse
import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, TypeVar

from earmark.checks import check_count
from earmark.integration.discovery import require_extra

Job = TypeVar("Job")
Result = TypeVar("Result")


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=int, default=1, metavar="N", help="processes on this machine")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="of a dask cluster that can read the audio")


def is_spread(arguments: argparse.Namespace) -> bool:
    check_count("--workers", arguments.workers)
    if wanted := arguments.workers > 1 or bool(arguments.scheduler):
        require_extra("compare", ["distributed"], "work on several processes")
    return wanted


def spread(
    arguments: argparse.Namespace, run: Callable[[Job], Result], jobs: Sequence[Job]
) -> Iterator[tuple[int, Result]]:
    """Each job's number and result, as they come. `run` is sent to a worker once, with all that it holds."""
    if not jobs:
        return
    from distributed import Client, as_completed

    local = {"n_workers": arguments.workers, "threads_per_worker": 1, "dashboard_address": None, "memory_limit": 0}
    with Client(arguments.scheduler) if arguments.scheduler else Client(**local) as client:
        shared = client.submit(partial(bytes, pickle.dumps(run)), pure=False)
        # Earlier jobs go first, so that a worker seldom changes its model, and results come nearly in order.
        futures = {
            client.submit(partial(_run, job), shared, priority=-number, pure=False): number
            for number, job in enumerate(jobs)
        }
        for future in as_completed(list(futures)):
            yield futures.pop(future), future.result()


def _run(job: Any, shared: bytes) -> Any:
    return _unpacked(shared)(job)


_unpacked = lru_cache(maxsize=1)(pickle.loads)
