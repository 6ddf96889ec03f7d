"""List files: earmark's own formats, and those of other tools."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from earmark.errors import EarmarkError, EarmarkWarning
from earmark.io.textfile import read_bytes, read_text
from earmark.phrases.files import contacts, delimited, documents, lines, markdown, workbooks
from earmark.phrases.files.records import Record, to_entries
from earmark.phrases.phrase import Phrase

MAX_BYTES = 200 * 2**20
TEXT_FORMATS = {
    "text": lines.read_plain,
    "markdown": markdown.read_markdown,
    "csv": delimited.read_csv,
    "tsv": delimited.read_tsv,
    "json": documents.read_json,
    "jsonl": documents.read_json_lines,
    "yaml": documents.read_yaml,
    "vcard": contacts.read_vcard,
    "nemo": lines.read_nemo,
    "sherpa": lines.read_sherpa,
    "funasr": lines.read_funasr,
    "amazon": delimited.read_amazon,
}
FORMATS = [*TEXT_FORMATS, "xlsx"]
SUFFIXES = {
    **{f".{name}": name for name in ("markdown", "csv", "tsv", "json", "jsonl", "yaml", "vcard", "xlsx")},
    **{".md": "markdown", ".tab": "tsv", ".yml": "yaml", ".vcf": "vcard", ".xlsm": "xlsx"},
}
NOT_TEXT = {".xls", ".ods", ".numbers", ".doc", ".docx", ".odt", ".rtf", ".pdf", ".html", ".xml"}
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)  # left by copying from a chat or a wiki


def read_phrases(path: Path, format: str | None = None) -> Iterator[str | Phrase]:
    """By default, the suffix tells the format, and an unknown one is plain text."""
    if format is not None and format not in FORMATS:
        raise EarmarkError(f'unknown list format "{format}": the formats are {", ".join(FORMATS)}')
    if format is None and path.suffix.lower() in NOT_TEXT:
        raise EarmarkError(f"{path}: cannot read {path.suffix} lists: save it as CSV or as plain text")
    format, is_empty = format or SUFFIXES.get(path.suffix.lower()), True
    content = read_bytes(path, MAX_BYTES) if format == "xlsx" else _FENCE.sub("", read_text(path, MAX_BYTES))
    try:
        for entry in to_entries(_records(content, format)):
            is_empty = is_empty and not (isinstance(entry, str) or entry.weight)
            yield entry
    except EarmarkError as error:
        has_place = str(error).startswith(("line ", "entry ", "sheet "))
        raise EarmarkError(f"{path}{', ' if has_place else ': '}{error}") from error
    if is_empty:
        warnings.warn(f"{path}: holds no phrase", EarmarkWarning, stacklevel=1)


def _records(content: str | bytes, format: str | None) -> Iterator[Record]:
    if isinstance(content, bytes):
        return workbooks.read_workbook(content)
    if not content.strip():
        return iter(())
    if format:
        return TEXT_FORMATS[format](content)
    if content.lstrip().startswith("BEGIN:VCARD"):
        return contacts.read_vcard(content)
    if delimited.has_header(content):
        return delimited.read_amazon(content) if "[TAB]" in content else delimited.read_tsv(content)
    return lines.read_typed(content)
