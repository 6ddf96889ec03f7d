"""Transcribed speech in the layouts that corpora come in, as manifest rows."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.io.manifest import Row, read_manifest
from earmark.io.textfile import read_lines, read_text


def read_dataset(path: Path) -> list[Row]:
    """A manifest, a Kaldi data folder, a folder of LibriSpeech, or one of Common Voice's .tsv files."""
    if path.suffix == ".tsv":
        rows = list(_common_voice(path))
    elif not path.is_dir():
        rows = read_manifest(path)
    else:
        rows = list(_kaldi(path) if (path / "wav.scp").exists() else _librispeech(path))
    if not rows:
        raise EarmarkError(
            f"{path}: no utterances: give a manifest, a Kaldi or LibriSpeech folder, or a Common Voice .tsv"
        )
    return rows


def _common_voice(path: Path) -> Iterator[Row]:
    table = csv.DictReader(io.StringIO(read_text(path)), delimiter="\t", quoting=csv.QUOTE_NONE)
    for entry in table:
        if not entry.get("path") or entry.get("sentence") is None:
            raise EarmarkError(f'{path}, line {table.line_num}: Common Voice has the columns "path" and "sentence"')
        fields = {"id": Path(entry["path"]).stem, "audio_filepath": f"clips/{entry['path']}", "text": entry["sentence"]}
        yield Row(fields, path, table.line_num)


def _librispeech(folder: Path) -> Iterator[Row]:
    for path in sorted(folder.rglob("*.trans.txt")):
        for name, (number, text) in _keyed(path).items():
            yield Row({"id": name, "audio_filepath": f"{name}.flac", "text": text.lower()}, path, number)


def _kaldi(folder: Path) -> Iterator[Row]:
    """As in Kaldi, a relative path starts at the working folder."""
    recordings = _keyed(folder / "wav.scp")
    segments = _keyed(folder / "segments") if (folder / "segments").exists() else None
    for name, (number, text) in _keyed(folder / "text").items():
        span: dict[str, Any] = {}
        try:
            recording, *times = [name] if segments is None else segments[name][1].split()
            if times:
                span = {"offset": float(times[0]), "duration": max(float(times[1]) - float(times[0]), 0)}
            line, audio = recordings[recording]
        except (KeyError, IndexError, ValueError):
            raise EarmarkError(f"{folder / 'text'}, line {number}: {name} has no valid segment or recording") from None
        if audio.endswith("|"):
            raise EarmarkError(f"{folder / 'wav.scp'}, line {line}: a command is not run: use ESPnet's dump folder")
        yield Row(
            {"id": name, "audio_filepath": str(Path(audio).absolute()), "text": text, **span}, folder / "text", number
        )


def _keyed(path: Path) -> dict[str, tuple[int, str]]:
    lines = ((number, [*line.split(maxsplit=1), ""]) for number, line in read_lines(path))
    return {parts[0]: (number, parts[1]) for number, parts in lines}
