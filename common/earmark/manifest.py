"""NeMo's JSON Lines manifests."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.phrases import PhraseList
from earmark.textfile import read_lines


@dataclass(frozen=True)
class Row:
    """One line of a manifest. Its accessors check the field and name the line in their errors."""

    fields: dict[str, Any]
    manifest: Path
    line: int

    def error(self, cause: object) -> EarmarkError:
        return EarmarkError(f"{self.manifest}, line {self.line}: {cause}")

    def string(self, key: str) -> str:
        if not isinstance(self.fields.get(key), str):
            raise self.error(f'"{key}" must be a string' if key in self.fields else f'"{key}" is missing')
        return self.fields[key]

    def strings(self, key: str) -> list[str]:
        values = self.fields.get(key) or []
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise self.error(f'"{key}" must be a list of strings')
        return values

    def seconds(self, key: str) -> float | None:
        value = self.fields.get(key)
        if value is not None and (type(value) not in (int, float) or not 0 <= value < float("inf")):
            raise self.error(f'"{key}" must be a number of seconds, not {value!r}')
        return value

    def audio(self) -> Path:
        """A relative path starts at the manifest."""
        return self.manifest.parent / Path(self.string("audio_filepath")).expanduser()

    def phrases(self) -> PhraseList:
        try:
            return PhraseList(self.fields.get("phrases"))
        except EarmarkError as error:
            raise self.error(error) from error


def read_manifest(path: Path) -> list[Row]:
    rows = []
    for number, line in read_lines(path):
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
            raise EarmarkError(f"{path}, line {number}: not JSON ({cause}): a manifest has one object a line") from None
        if not isinstance(fields, dict):
            raise EarmarkError(f"{path}, line {number}: not an object: a manifest has one object a line")
        rows.append(Row(fields, path, number))
    return rows


def format_rows(rows: Iterable[dict[str, Any]]) -> Iterable[str]:
    return (json.dumps(row, ensure_ascii=False) for row in rows)
