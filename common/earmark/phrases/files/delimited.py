"""CSV and TSV as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from earmark.errors import EarmarkError
from earmark.phrases.fields import named_fields, plain
from earmark.phrases.files.contacts import contact_columns
from earmark.phrases.files.records import Record
from earmark.phrases.files.tables import MAX_TITLE_ROWS, NO_HEADER, Cells, find_header, read_table


def read_csv(text: str) -> Iterator[Record]:
    return read_table(_split(text, ",;\t"))


def read_tsv(text: str) -> Iterator[Record]:
    return read_table(_split(text, "\t,;"))


def read_amazon(text: str) -> Iterator[Record]:
    return read_table(_split(text.replace("[TAB]", "\t"), "\t,"), is_amazon=True)


def has_header(text: str) -> bool:
    """Whether a text file is really a table, as when a spreadsheet saves "Unicode text"."""
    first = text[:5000].strip().partition("\n")[0]
    names = re.split(r"[\t,;]|\[TAB\]", first)
    fields = named_fields(names)
    is_in_tabs = "\t" in first and "phrase" in fields
    return len(fields) > 1 or is_in_tabs or "displaya" in map(plain, names) or bool(contact_columns(names))


def _split(text: str, delimiters: str) -> Iterator[Cells]:
    if stated := re.match(r"sep=(.)\n", text):  # Excel's own note
        return _rows(text[stated.end() - 1 :], stated[1])
    tops = {delimiter: list(islice(_rows(text, delimiter, strict=False), MAX_TITLE_ROWS)) for delimiter in delimiters}
    headers = {delimiter: header for delimiter, top in tops.items() if (header := find_header(top)) is not NO_HEADER}
    if headers:
        return _rows(text, max(headers, key=lambda each: (len(named_fields(headers[each][1])), len(headers[each][1]))))
    everywhere = (
        delimiter
        for delimiter, rows in tops.items()
        if rows and delimiters[0] == "," and all(len(cells) > 1 for _, cells in rows)
    )
    return _rows(text, next(everywhere, delimiters[0]))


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
