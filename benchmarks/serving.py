"""`earmark serve` in a process of its own, on loopback."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def serving(command: Sequence[str | Path]) -> Iterator[tuple[str, int]]:
    """Yields its address, which has a free port, and its process id."""
    with subprocess.Popen([*command, "--port", "0"], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(line for line in process.stderr if "listening on" in line).split()[-1], process.pid
        finally:
            process.terminate()
