"""Rows of cells, from CSV or from a workbook: where the header is, and what kind of table it heads."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from earmark.errors import EarmarkError
from earmark.phrases.fields import OF_ANY_TABLE, find_fields, named_fields, plain
from earmark.phrases.files.contacts import contact_columns, from_contact
from earmark.phrases.files.records import Record, at, from_mapping
from earmark.phrases.folding import fold_all

MAX_TITLE_ROWS = 20  # above the header
SUMS = ("total", "sum")  # a row of this name that adds up the weights above it is no phrase
ALSO_ENTRIES = ("word", *OF_ANY_TABLE)  # names of a column that a list may well hold
WAY_OUT = 'put a header such as "phrase,weight,sounds_like" above them, or quotes around a phrase'

Cells = tuple[int, list[str]]  # a row that is not blank, with its line
NO_HEADER: Cells = (0, ["phrase"])


def read_table(rows: Iterable[Cells], is_amazon: bool = False) -> Iterator[Record]:
    """Without a header, there is one column."""
    rows = iter(rows)
    top = list(islice(rows, MAX_TITLE_ROWS))
    line, names = header = find_header(top)
    if header is NO_HEADER and top and named_fields(top[0][1]).keys() & {"weight", "sounds_like"}:
        raise EarmarkError(f'line {top[0][0]}: the header has no column "phrase"')
    body = _below(header, chain(top, rows))
    if columns := contact_columns(names):
        yield from (from_contact(place, row, columns) for place, row in body)
        return
    with at(f"line {line}"):
        fields = find_fields(tuple(names))
    records = ((from_mapping(place, row, fields), row) for place, row in body)
    if is_amazon or "displaya" in map(plain, names):
        yield from (_as_amazon_means_it(record, row) for record, row in records)
    else:
        yield from _without_sums(record for record, _ in records)


def find_header(top: Sequence[Cells]) -> Cells:
    """The first row that names several fields, or else one, if all that is above it can then only be a title."""
    named = [named_fields(cells) for _, cells in top]
    for (line, cells), fields in zip(top, named, strict=True):
        if contact_columns(cells) or ("phrase" in fields and len(fields) > 1):
            return line, cells
    for rank, ((line, cells), fields) in enumerate(zip(top, named, strict=True)):
        if "phrase" in fields and not _recurs(cells, top[rank + 1 :]):
            has_only_titles = all(sum(map(bool, above)) == 1 for _, above in top[:rank])
            stands_out = plain(fields["phrase"][0]) not in ALSO_ENTRIES or top[rank - 1][0] < line - 1
            if rank == 0 or (has_only_titles and stands_out and sum(map(bool, cells)) > 1):
                return line, cells
    return NO_HEADER


def _recurs(cells: list[str], below: Sequence[Cells]) -> bool:
    """Whether another row shares a cell with this one, as "Excel,Microsoft" does with "Word,Microsoft"."""
    pairs = (pair for _, other in below if other != cells for pair in zip(cells[1:], other[1:], strict=False))
    return any(own == other != "" and not named_fields([own]) for own, other in pairs)


def _below(header: Cells, rows: Iterable[Cells]) -> Iterator[tuple[str, dict[str, str]]]:
    header_line, names = header
    if any(names.count(name) > 1 for own in named_fields(names).values() for name in own):
        raise EarmarkError(f"line {header_line}: two columns have the same name")
    for line, cells in rows:
        if line > header_line and not (header_line and cells == names):
            if any(cells[len(names) :]):
                raise EarmarkError(f"line {line}: more cells than there are columns: {WAY_OUT}")
            yield f"line {line}", {name: cell for name, cell in zip(names, cells, strict=False) if cell}


def _without_sums(records: Iterable[Record]) -> Iterator[Record]:
    total = 0.0
    for record in records:
        weight = str(record.weight or record.boost).replace(",", ".")
        number = float(weight) if re.fullmatch(r"\d+(\.\d*)?", weight) else 0.0
        if not (total and math.isclose(number, total) and str(record.phrase).lower() in SUMS):
            yield record
        total += number


def _as_amazon_means_it(record: Record, row: dict[str, str]) -> Record:
    """`DisplayAs` is the spelling, and `Phrase` and `SoundsLike` are spoken, with hyphens for spaces."""
    spoken = [form.replace("-", " ") for form in (record.phrase or "", *(record.sounds_like or ()))]
    shown = next((cell for name, cell in row.items() if plain(name) == "displaya"), spoken[0])
    own, *letters = (key.replace(" ", "") for key in fold_all([" ".join(form.split()) for form in (shown, *spoken)]))
    others = [form for form, key in zip(spoken, letters, strict=True) if key != own]
    return Record(record.place, shown, sounds_like=others or None)
