"""Text files as people save them."""

from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from earmark.errors import EarmarkError

MAX_BYTES = 2**30
# What editors and spreadsheets write. On a few short lines, a guess among all code pages is often wrong.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """With every line ending as a newline."""
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > max_bytes else file.read(None if path.is_file() else max_bytes + 1)
            if max(path.stat().st_size, len(data)) > max_bytes:
                raise EarmarkError(f"{path}: larger than the limit of {max_bytes // 2**20} MB")
    except OSError as error:
        raise EarmarkError(f"{path}: {error.strerror}") from error
    found = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0, preemptive_behaviour=False)
    # Text that is valid UTF-8 is never meant as anything else, however unlike a language it looks.
    text = next((str(match) for match in found if "utf_8" in match.could_be_from_charset), None)
    text = text if text is not None and "\0" not in text else str(found.best()) if found else "\0"
    if "\0" in text:
        raise EarmarkError(f"{path}: not a text file: save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").removesuffix("\x1a")


def read_lines(path: Path, max_bytes: int = MAX_BYTES) -> Iterator[tuple[int, str]]:
    return numbered_lines(read_text(path, max_bytes))


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number."""
    # Not `splitlines`, which also splits at characters that JSON strings may hold.
    return ((number, stripped) for number, line in enumerate(text.split("\n"), 1) if (stripped := line.strip()))
