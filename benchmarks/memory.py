"""Peak memory, on Linux."""

import re
from pathlib import Path


class PeakMemory:
    """How far the process's resident memory rises above where it began."""

    megabytes: float

    def __enter__(self) -> "PeakMemory":
        Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
        self.before = _status("VmRSS")
        return self

    def __exit__(self, *_: object) -> None:
        self.megabytes = _status("VmHWM") - self.before


def _status(key: str) -> float:
    return int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
