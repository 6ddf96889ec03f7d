"""Text files as people save them."""

from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from earmark.errors import EarmarkError

MAX_BYTES = 2**30
UNICODE = ["utf_8", "utf_16", "utf_32"]
# On a few names, no detector can tell Peña from Peńa. So other text is taken only if these all read it alike.
CODE_PAGES = ["cp1252", "cp1250", "latin_1"]


def read_bytes(path: Path, max_bytes: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > max_bytes else file.read(None if path.is_file() else max_bytes + 1)
            if max(path.stat().st_size, len(data)) > max_bytes:
                raise EarmarkError(f"{path}: larger than the limit of {max_bytes // 2**20} MB")
    except OSError as error:
        raise EarmarkError(f"{path}: {error.strerror}") from error
    return data


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """With every line ending as a newline."""
    readings = charset_normalizer.from_bytes(
        read_bytes(path, max_bytes), cp_isolation=UNICODE + CODE_PAGES, threshold=1.0, preemptive_behaviour=False
    )
    sure = (
        str(reading)
        for needed in (*([name] for name in UNICODE), CODE_PAGES)
        for reading in readings
        if set(needed) <= set(reading.could_be_from_charset)
    )
    text = next(sure, None)
    if text is None or "\0" in text:
        raise EarmarkError(f"{path}: not a text file, or its encoding is in doubt: save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").removesuffix("\x1a")


def read_lines(path: Path, max_bytes: int = MAX_BYTES) -> Iterator[tuple[int, str]]:
    return numbered_lines(read_text(path, max_bytes))


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number."""
    # Not `splitlines`, which also splits at characters that JSON strings may hold.
    return ((number, stripped) for number, line in enumerate(text.split("\n"), 1) if (stripped := line.strip()))
