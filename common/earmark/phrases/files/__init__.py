"""List files: earmark's own formats, and those of other tools."""

import re
from collections.abc import Iterator
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.io.textfile import read_text
from earmark.phrases.files import documents, lines, tables
from earmark.phrases.files.records import to_entries
from earmark.phrases.phrase import Phrase

MAX_BYTES = 200 * 2**20
FORMATS = {
    "text": lines.read_plain,
    "csv": tables.read_csv,
    "tsv": tables.read_tsv,
    "json": documents.read_json,
    "jsonl": documents.read_json_lines,
    "yaml": documents.read_yaml,
    "nemo": lines.read_nemo,
    "sherpa": lines.read_sherpa,
    "funasr": lines.read_funasr,
    "amazon": tables.read_amazon,
}
SUFFIXES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".yaml": "yaml",
    ".yml": "yaml",
}
NOT_TEXT = {".xlsx", ".xls", ".ods", ".numbers", ".doc", ".docx", ".odt", ".rtf", ".pdf", ".html", ".xml"}
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)  # left by copying from a chat or a wiki


def read_phrases(path: Path, format: str | None = None) -> Iterator[str | Phrase]:
    """By default, the suffix tells the format, and an unknown one is plain text."""
    if format is not None and format not in FORMATS:
        raise EarmarkError(f'unknown list format "{format}": the formats are {", ".join(FORMATS)}')
    if format is None and path.suffix.lower() in NOT_TEXT:
        raise EarmarkError(f"{path}: cannot read {path.suffix} lists: save it as CSV or as plain text")
    text = _FENCE.sub("", read_text(path, MAX_BYTES))
    format = format or SUFFIXES.get(path.suffix.lower()) or ("tsv" if tables.has_header(text) else "text")
    try:
        if text.strip():
            yield from to_entries(FORMATS[format](text))
    except EarmarkError as error:
        raise EarmarkError(f"{path}{', ' if str(error).startswith(('line ', 'entry ')) else ': '}{error}") from error
