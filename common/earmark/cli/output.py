"""Writes a command's rows so that a killed run goes on where it stopped."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO, TypeVar

from earmark.cli.messages import progress, tell
from earmark.errors import EarmarkError
from earmark.io.manifest import Row
from earmark.io.storage import digest, stamp

T = TypeVar("T")
Outcome = tuple[int, str | EarmarkError]  # of the row with that number
Compute = Callable[[Sequence[Row]], Iterable[Outcome]]  # in any order


class Journal:
    """The results so far, beside the output. Each is filed under a digest of all that it depends on."""

    def __init__(self, output: Path | None, settings: Any) -> None:
        is_file = output is not None and (output.is_file() or not output.exists())
        self.path = output.with_name(f"{output.name}.partial") if output and is_file else None
        self.settings, self.results = digest(settings), dict[str, str]()
        if self.path and self.path.exists():
            for line in self.path.read_text("utf-8", errors="replace").split("\n")[:-1]:  # the last may be cut short
                key, _, result = line.partition(" ")
                self.results[key] = result
            self.path.write_text("".join(f"{key} {result}\n" for key, result in self.results.items()), "utf-8")

    def key(self, row: Row) -> str:
        audio = row.audio()
        return digest([self.settings, row.fields, os.path.realpath(audio), stamp(audio)])

    def outcomes(self, rows: Sequence[Row], compute: Compute) -> Iterator[Outcome]:
        """Of every row: those that it has, and then the others as they are computed."""
        keys: dict[int, str] = {}  # of the others
        for number, key in one_by_one(self.key, rows):
            if isinstance(key, EarmarkError):
                yield number, key
            elif key in self.results:
                yield number, json.loads(self.results[key])
            else:
                keys[number] = key
        numbers = list(keys)
        for place, result in compute([rows[number] for number in numbers]):
            if self.path and isinstance(result, str):
                with self.path.open("a", encoding="utf-8") as file:
                    file.write(f"{keys[numbers[place]]} {json.dumps(result)}\n")
            yield numbers[place], result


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
    journal, results, failures = Journal(output, settings), [] if results is None else results, 0
    for number, result in _in_order(progress(journal.outcomes(rows, compute), len(rows))):
        if isinstance(result, EarmarkError):
            tell(str(rows[number].error(result)))
            failures += 1
            continue
        results.append(f"{result}\n")
        if not output:
            print(result, file=stdout, flush=True)
    if output and (results or not failures):
        output.write_text("".join(results), "utf-8", errors="backslashreplace")
    if journal.path and not failures:
        journal.path.unlink(missing_ok=True)
    if failures and len(rows) > 1:
        tell(f"{failures} of {len(rows)} recordings failed")
    return int(failures > 0)


def _in_order(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    early, due = {}, 0
    for number, result in outcomes:
        early[number] = result
        while due in early:
            yield due, early.pop(due)
            due += 1
