"""NeMo's JSON Lines manifests."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.io.textfile import read_lines
from earmark.phrases import PhraseList

# Control characters, and surrogates but those that stand for the bytes of a name that is not UTF-8.
_NO_NAME = re.compile("[\x00-\x1f\x7f\ud800-\udc7f\udd00-\udfff]")


class RowError(EarmarkError):
    """It already names its row."""


@dataclass(frozen=True)
class Row:
    """One line of a manifest. Its accessors check the field and name the line in their errors."""

    fields: dict[str, Any]
    manifest: Path | None = None
    line: int = 0
    fault: str | None = None  # why the line could not be read

    def error(self, cause: object) -> EarmarkError:
        if isinstance(cause, RowError):
            return cause
        audio = self.fields.get("audio_filepath")
        is_unnamed = isinstance(audio, str) and Path(audio).name not in str(cause)
        if not self.manifest:
            return RowError(f"{audio}: {cause}" if is_unnamed else cause)
        named = f" ({audio})" if is_unnamed else ""
        return RowError(f"{self.manifest}, line {self.line}{named}: {cause}")

    def string(self, key: str) -> str:
        if not isinstance(self.fields.get(key), str):
            raise self.error(
                self.fault or (f'"{key}" must be a string' if key in self.fields else f'"{key}" is missing')
            )
        return self.fields[key]

    def strings(self, key: str) -> list[str]:
        values = self.fields.get(key) or []
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise self.error(f'"{key}" must be a list of strings')
        return values

    def audio(self) -> Path:
        """A relative path starts at the manifest or, if no file is there, in the working directory, as in NeMo."""
        name = self.string("audio_filepath")
        if not name or _NO_NAME.search(name):
            raise self.error(f"{name!r} is no file name")
        given = Path(os.path.expanduser(name))  # noqa: PTH111 (never raises)
        places = [self.manifest.parent / given, given] if self.manifest else [given]
        return next(filter(os.path.isfile, places), places[0])

    def span(self) -> dict[str, Any]:
        """The `offset` and `duration` to read. Without an offset, a duration only describes the whole file."""
        times = {key: self.fields[key] for key in ("offset", "duration") if self.fields.get(key) is not None}
        if "offset" not in times:
            return {}
        for key, value in times.items():
            if type(value) not in (int, float) or not 0 <= value < 1e9:
                raise self.error(f'"{key}" must be a number of seconds, not {value!r}')
        return {key: value for key, value in times.items() if value}  # NeMo reads to the end for a duration of 0

    def phrases(self) -> PhraseList:
        try:
            listed = self.fields.get("phrases")
            return PhraseList([listed] if isinstance(listed, str) else listed)
        except EarmarkError as error:
            raise self.error(error) from error

    def updated(self, **fields: Any) -> str:
        """The line to write."""
        return json.dumps({**self.fields, **fields}, ensure_ascii=False)


def read_manifest(path: Path, keep_broken: bool = False) -> list[Row]:
    """A broken line is an error: at once, or with `keep_broken` when its row is used."""
    rows = [_row(line, path, number) for number, line in read_lines(path)]
    broken = [row for row in rows if row.fault]
    if broken and (not keep_broken or len(broken) == len(rows)):
        raise broken[0].error(broken[0].fault)
    return rows


def _row(line: str, path: Path, number: int) -> Row:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = (
            f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too large or deep"
        )
        return Row({}, path, number, f"not JSON ({cause}): a manifest has one object a line")
    if not isinstance(fields, dict):
        return Row({}, path, number, "not an object: a manifest has one object a line")
    return Row(fields, path, number)
