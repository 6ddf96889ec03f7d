"""Excel's workbooks. Every sheet that shows is read."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from earmark.errors import EarmarkError, first_line
from earmark.phrases.files.records import Record, at
from earmark.phrases.files.tables import MAX_TITLE_ROWS, NO_HEADER, Cells, find_header, read_table

MAX_UNPACKED = 200 * 2**20
MAX_COLUMNS = 256  # that are read


class _Garbled(str):
    """A cell that Excel has made a date or an error of, as it does of the gene SEPT2."""


def read_workbook(data: bytes) -> Iterator[Record]:
    sheets = _sheets(data)
    for title, rows in sheets.items():
        with at(f'sheet "{title}"'):
            if len(sheets) > 1 and find_header(rows[:MAX_TITLE_ROWS]) is NO_HEADER:
                raise EarmarkError('is it a list? Head its column with "phrase", or hide the sheet')
            records = list(read_table(rows))
            for record in records:
                if isinstance(record.phrase, _Garbled):
                    raise EarmarkError(f"{record.place}: Excel has made {record.phrase} of it: format it as text")
        yield from (record._replace(place=f'sheet "{title}": {record.place}') for record in records)


def _sheets(data: bytes) -> dict[str, list[Cells]]:
    """Those that are not empty."""
    import openpyxl

    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_UNPACKED:
            raise EarmarkError(f"unpacks to more than the limit of {MAX_UNPACKED // 2**20} MB: save it as CSV")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions that it does not keep
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            shown = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            return {sheet.title: rows for sheet in shown if (rows := list(_rows(sheet)))}
    except EarmarkError:
        raise
    except Exception as error:  # whatever openpyxl makes of a damaged, locked or foreign file
        raise EarmarkError(f"not a workbook ({first_line(error)[:80]}): save it as CSV") from error


def _rows(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for line, row in enumerate(sheet.iter_rows(), 1):
        if any(cells := [*map(_text, row[:MAX_COLUMNS])]):
            yield line, cells


def _text(cell: Any) -> str:
    if cell.value is None:
        return ""
    if cell.data_type in "de":
        return _Garbled(cell.value)
    if cell.data_type == "n" and not cell.number_format.strip("0"):  # as "007" is shown
        return str(cell.value).zfill(len(cell.number_format))
    return str(cell.value).strip()
