"""Writes a command's rows so that no input is lost and a killed run goes on where it stopped."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from earmark.cli.messages import progress, tell
from earmark.errors import EarmarkError
from earmark.io.manifest import Row
from earmark.io.storage import digest


def refuse_overwrite(output: Path | None, inputs: Iterable[Path]) -> None:
    if output and output.is_dir():
        raise EarmarkError(f"{output} is a folder: give the name of a file to write")
    if output and not output.parent.is_dir():
        raise EarmarkError(f"{output.parent}: no such folder")
    if output and output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise EarmarkError(f"{output} is also an input: write to another file")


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

    def result(self, row: Row, compute: Callable[[Row], str]) -> str:
        audio = row.audio()
        version = (audio.stat().st_size, audio.stat().st_mtime_ns) if audio.exists() else None
        key = digest([self.settings, row.fields, str(audio.resolve()), version])
        if key in self.results:
            return json.loads(self.results[key])
        result = compute(row)
        if self.path:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(f"{key} {json.dumps(result)}\n")
        return result


def write_rows(
    rows: Sequence[Row],
    compute: Callable[[Row], str],
    output: Path | None,
    stdout: TextIO,
    settings: Any,
    results: list[str] | None = None,
) -> int:
    """Write each row's result, also to `results`, and name those that fail. Returns the exit status."""
    journal, results, failures = Journal(output, settings), [] if results is None else results, 0
    for row in progress(rows, len(rows)):
        try:
            result = journal.result(row, compute)
        except EarmarkError as error:
            tell(str(row.error(error)))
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
