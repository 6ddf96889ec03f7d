"""CSV and TSV as spreadsheets save them, and Amazon Transcribe's tables."""

import csv
import io
import math
import re
from collections.abc import Iterator
from itertools import islice

from earmark.errors import EarmarkError
from earmark.phrases.files.records import Record, find_fields, from_mapping
from earmark.phrases.folding import fold_all

MAX_TITLE_ROWS = 20  # above the header
SUMS = ("total", "sum")  # a row of this name that adds up the weights above it is no phrase
WAY_OUT = 'put a header such as "phrase,weight,sounds_like" above them, or quotes around a phrase'

Cells = tuple[int, list[str]]  # a row that is not blank, with its line


def read_csv(text: str) -> Iterator[Record]:
    return _read(text, ",;\t")


def read_tsv(text: str) -> Iterator[Record]:
    return _read(text, "\t,;")


def has_header(text: str) -> bool:
    """Whether a text file is really a table, as when a spreadsheet saves "Unicode text"."""
    return len(find_fields(re.split("[\t,;]", text[:1000].strip().partition("\n")[0]))) > 1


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
    total = 0.0
    for place, row, fields in _table(text, delimiters):
        record = from_mapping(place, row, fields)
        weight = str(record.weight or record.boost).replace(",", ".")
        number = float(weight) if re.fullmatch(r"\d+(\.\d*)?", weight) else 0.0
        if not (total and math.isclose(number, total) and str(record.phrase).lower() in SUMS):
            yield record
        total += number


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
    if any(find_fields(cells).keys() & {"weight", "sounds_like"} for rows in tops.values() for _, cells in rows[:1]):
        raise EarmarkError('line 1: the header has no column "phrase"')
    everywhere = (
        delimiter
        for delimiter, rows in tops.items()
        if rows and delimiters[0] == "," and all(len(cells) > 1 for _, cells in rows)
    )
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
