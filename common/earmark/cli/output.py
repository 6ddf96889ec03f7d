"""Writes a command's rows so that a killed run goes on where it stopped."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO, TypeVar

from earmark.cli.messages import progress, tell
from earmark.errors import EarmarkError
from earmark.io.journal import Journal
from earmark.io.manifest import Row
from earmark.io.storage import digest, stamp

T = TypeVar("T")
Outcome = tuple[int, str | EarmarkError]  # of the row with that number
Compute = Callable[[Sequence[Row]], Iterable[Outcome]]  # in any order


def row_inputs(rows: Sequence[Row], settings: Any) -> list[Any]:
    """All that each row's result depends on, or the error that it has."""
    shared = digest(settings)

    def inputs(row: Row) -> list[Any]:
        audio = row.audio()
        return [shared, row.fields, os.path.realpath(audio), stamp(audio)]

    return [own for _, own in one_by_one(inputs, rows)]


def one_by_one(compute: Callable[[Row], T], rows: Iterable[Row]) -> Iterator[tuple[int, T | EarmarkError]]:
    for number, row in enumerate(rows):
        try:
            yield number, compute(row)
        except EarmarkError as error:
            yield number, error


def write_rows(
    rows: Sequence[Row],
    compute: Compute,
    output: Path | None,
    stdout: TextIO,
    settings: Any,
    results: list[str] | None = None,
) -> int:
    """Write the rows' results in order, also to `results`, and name those that fail. Returns the exit status."""
    is_file = output is not None and (output.is_file() or not output.exists())
    journal = Journal(output.with_name(f"{output.name}.partial") if output and is_file else None)
    outcomes = journal.resumed(row_inputs(rows, settings), lambda numbers: compute([rows[i] for i in numbers]))
    results = [] if results is None else results
    for _, result in succeeded(rows, _in_order(progress(outcomes, len(rows)))):
        results.append(f"{result}\n")
        if not output:
            print(result, file=stdout, flush=True)
    is_whole = len(results) == len(rows)
    if output and (results or is_whole):
        output.write_text("".join(results), "utf-8", errors="backslashreplace")
    if journal.path and is_whole:
        journal.path.unlink(missing_ok=True)
    return int(not is_whole)


def succeeded(rows: Sequence[Row], outcomes: Iterable[Outcome]) -> Iterator[tuple[int, str]]:
    """The others are named."""
    failures = 0
    for number, result in outcomes:
        if isinstance(result, EarmarkError):
            tell(str(rows[number].error(result)))
            failures += 1
        else:
            yield number, result
    if failures and len(rows) > 1:
        tell(f"{failures} of {len(rows)} recordings failed")


def _in_order(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    early, due = {}, 0
    for number, result in outcomes:
        early[number] = result
        while due in early:
            yield due, early.pop(due)
            due += 1
