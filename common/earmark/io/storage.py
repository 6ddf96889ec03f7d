"""Names for work that is kept on disk, and files that are never half written."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

MODEL_KEYS = ("model", "shortlist_model", "adapter")  # of `earmark.load`
MODEL_SUFFIXES = (".nemo", ".pth", ".pt", ".ckpt", ".bin", ".safetensors", ".yaml")


def digest(value: Any) -> str:
    """A name for a result, from all that it depends on."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]


def stamp(path: Path) -> tuple[int, int] | None:
    """What changes when a file does. None if there is no such file, whatever the reason."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def model_stamps(loading: Mapping[str, Any]) -> list[Any]:
    """Those of the local models and adapter that the arguments of `earmark.load` name."""
    named = [Path(name).expanduser() for key in MODEL_KEYS if (name := loading.get(key))]
    files = [path for path in named if os.path.isfile(path)]  # noqa: PTH113 (never raises)
    for folder in filter(os.path.isdir, named):
        files += sorted(path for path in folder.rglob("*") if path.suffix in MODEL_SUFFIXES)
    return [*map(stamp, files)]


def write_whole(path: Path, content: str | bytes) -> None:
    """The file is complete, or as it was, even if another process writes it too."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.new")
    partial.write_bytes(content.encode() if isinstance(content, str) else content)
    partial.replace(path)
