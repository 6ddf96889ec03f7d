"""For work that is kept on disk so that a killed run can go on."""

import hashlib
import json
from pathlib import Path
from typing import Any


def digest(value: Any) -> str:
    """A name for a result, from all that it depends on."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]


def write_whole(path: Path, text: str) -> None:
    """The file is complete, or as it was."""
    partial = path.with_name(f"{path.name}.new")
    partial.write_text(text, "utf-8")
    partial.replace(path)
