"""Text files as people save them."""

from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from earmark.errors import EarmarkError

# What editors and spreadsheets write. On a few short lines, a guess among all code pages is often wrong.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise EarmarkError(f"{path}: {error.strerror}") from error
    text = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0).best()
    if text is None or "\0" in str(text):
        raise EarmarkError(f"{path}: not a text file: save it as UTF-8")
    # Not `splitlines`, which also splits at characters that JSON strings may hold.
    for number, line in enumerate(str(text).replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if stripped := line.strip().lstrip("\ufeff"):
            yield number, stripped
