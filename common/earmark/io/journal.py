"""Finished work, kept on disk so that a killed run can go on."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from earmark.io.storage import digest

Numbered = tuple[int, Any]


class Journal:
    """A line for each result, under a digest of all that it depends on. With no path, nothing outlasts the run."""

    def __init__(self, path: Path | None) -> None:
        self.path, self.results = path, dict[str, bytes]()
        if path and path.exists():
            with path.open("r+b") as file:
                *lines, cut_short = file.read().split(b"\n")
                file.truncate(file.tell() - len(cut_short))
            self.results = {
                key.decode(errors="replace"): result for key, _, result in (x.partition(b" ") for x in lines)
            }

    def get(self, inputs: Any) -> Any:
        """None for what it lacks, or what a crash has damaged."""
        try:
            return json.loads(self.results.get(digest(inputs), b"null"))
        except ValueError:
            return None

    def put(self, inputs: Any, result: Any) -> None:
        key, line = digest(inputs), json.dumps(result).encode()
        self.results[key] = line
        if self.path:
            with self.path.open("ab") as file:
                file.write(b"%s %s\n" % (key.encode(), line))

    def resumed(self, inputs: Sequence[Any], compute: Callable[[list[int]], Iterable[Numbered]]) -> Iterator[Numbered]:
        """The number of each input with its result: first those that it has, and then the others as they come.

        `compute` gets the numbers of those, and gives each one's place among them with its result, in any order. An
        exception, in the place of an input or a result, is handed on and not kept.
        """
        missing = []
        for number, own in enumerate(inputs):
            if (result := own if isinstance(own, Exception) else self.get(own)) is None:
                missing.append(number)
            else:
                yield number, result
        for place, result in compute(missing) if missing else ():
            if not isinstance(result, Exception):
                self.put(inputs[missing[place]], result)
            yield missing[place], result
