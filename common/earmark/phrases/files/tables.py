"""CSV and TSV as spreadsheets save them, and Amazon Transcribe's tables."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from earmark.errors import EarmarkError
from earmark.phrases.files.records import Record, find_fields, from_mapping
from earmark.phrases.folding import fold_all

MAX_TITLE_ROWS = 20  # above the header
WAY_OUT = 'put a header such as "phrase,weight,sounds_like" above them, or quotes around a phrase'

Cells = tuple[int, list[str]]  # a row that is not blank, with its line


def read_csv(text: str) -> Iterator[Record]:
    return _read(text, ",;\t")


def read_tsv(text: str) -> Iterator[Record]:
    return _read(text, "\t")


def read_amazon(text: str) -> Iterator[Record]:
    """`DisplayAs` is the spelling, and `Phrase` and `SoundsLike` are spoken, with hyphens for spaces."""
    text = text.replace("[TAB]", "\t")
    for place, row, fields in _table(text, "\t,"):
        spoken = [row.get(fields.get(field, ""), "").replace("-", " ") for field in ("phrase", "sounds_like")]
        shown = next((cell for name, cell in row.items() if name.lower() == "displayas"), "") or spoken[0]
        letters = [key.replace(" ", "") for key in fold_all([" ".join(form.split()) for form in (shown, *spoken)])]
        yield Record(
            place, shown, sounds_like=[form for form, key in zip(spoken, letters[1:], strict=True) if key != letters[0]]
        )


def _read(text: str, delimiters: str) -> Iterator[Record]:
    return (from_mapping(place, row, fields) for place, row, fields in _table(text, delimiters))


def _table(text: str, delimiters: str) -> Iterator[tuple[str, dict[str, str], dict[str, str]]]:
    """Each row by its header's names, and which name holds which field. Without a header, there is one column."""
    if stated := re.match(r"sep=(.)\n", text):  # Excel's own note
        text, delimiters = text[stated.end() - 1 :], stated[1]
    delimiter, header_line, header = _find_header(text, delimiters)
    fields = find_fields(header)
    if any(header.count(name) > 1 for name in fields.values()):
        raise EarmarkError(f"line {header_line}: two columns have the same name")
    for line, cells in _rows(text, delimiter):
        if line > header_line and not (header_line and cells == header):
            if any(cells[len(header) :]):
                raise EarmarkError(f"line {line}: more cells than there are columns: {WAY_OUT}")
            row = dict(zip(header, cells, strict=False))
            if any(row.get(name) for name in fields.values()):
                yield f"line {line}", row, fields


def _find_header(text: str, delimiters: str) -> tuple[str, int, list[str]]:
    tops = {delimiter: list(islice(_rows(text, delimiter, strict=False), MAX_TITLE_ROWS)) for delimiter in delimiters}
    headers = [
        (len(fields), len(cells), -line, delimiter, cells)
        for delimiter, rows in tops.items()
        for rank, (line, cells) in enumerate(rows)
        # Further down, a lone "Word" is an entry.
        if "phrase" in (fields := find_fields(cells)) and (rank == 0 or sum(map(bool, cells)) > 1)
    ]
    if headers:
        *_, line, delimiter, cells = max(headers, key=lambda header: header[:3])
        return delimiter, -line, cells
    everywhere = (delimiter for delimiter, rows in tops.items() if rows and all(len(cells) > 1 for _, cells in rows))
    return next(everywhere, delimiters[0]), 0, ["phrase"]


def _rows(text: str, delimiter: str, strict: bool = True) -> Iterator[Cells]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield line, stripped
            line = reader.line_num + 1
    except csv.Error as error:
        raise EarmarkError(f"line {line}: a quote is misplaced or never closed ({error})") from error
