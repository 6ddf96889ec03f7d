"""The `phrases` of a manifest's rows, when `transcribe` is given a manifest."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from earmark.integration.attachment import lists_per_audio, wrong_count
from earmark.io.manifest import Row, read_manifest
from earmark.phrases import Phrases


def rows_of(audio: Any) -> list[Row]:
    """Empty unless NeMo takes it for a manifest."""
    first = audio[0] if isinstance(audio, list | tuple) and audio else audio
    is_manifest = isinstance(first, str) and first.endswith((".json", ".jsonl"))
    return read_manifest(Path(first)) if is_manifest else []


def lists_of(rows: Sequence[Row], phrases_per_audio: Sequence[Phrases] | None) -> Sequence[Phrases] | None:
    """A row's own list, together with the one that the call gives it."""
    own = [row.phrases() for row in rows]
    if phrases_per_audio is None or not any(own):
        return own if any(own) else phrases_per_audio
    if len(given := lists_per_audio(phrases_per_audio)) != len(rows):
        raise wrong_count(len(given), len(rows))
    return [one + other for one, other in zip(own, given, strict=True)]


def one_at_a_time(rows: Sequence[Row]) -> Iterator[str]:
    """A manifest of each row alone, which lasts until the next is asked for."""
    with tempfile.TemporaryDirectory() as folder:
        for row in rows:
            path = Path(folder, "row.json")
            path.write_text(row.updated(audio_filepath=str(row.audio().absolute())), "utf-8")
            yield str(path)
