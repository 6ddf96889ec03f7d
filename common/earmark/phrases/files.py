"""List files."""

from collections.abc import Iterator
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.phrases.phrase import tidy
from earmark.textfile import read_lines

STRUCTURED = {".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml", ".xlsx", ".xls", ".docx", ".rtf", ".pdf"}


def read_phrases(path: Path) -> Iterator[str]:
    """One phrase a line. A line that starts with "# " is a comment, so "C#" and "#MeToo" are phrases."""
    if path.suffix.lower() in STRUCTURED:
        raise EarmarkError(f"{path}: cannot read {path.suffix} lists: save it as .txt, with one phrase a line")
    for number, line in read_lines(path):
        if line.split(maxsplit=1)[0].strip("#"):
            try:
                yield tidy(line)
            except EarmarkError as error:
                raise EarmarkError(f"{path}, line {number}: {error}") from error
