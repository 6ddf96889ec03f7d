"""The recordings in a folder, and a folder with a file for each recording."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from earmark.cli.messages import progress
from earmark.cli.output import Compute, Outcome, row_inputs, succeeded
from earmark.errors import EarmarkError
from earmark.io.journal import Journal
from earmark.io.manifest import Row
from earmark.io.storage import digest, write_whole

MEDIA = """3gp aac ac3 aif aiff amr ape asf au avi awb caf dss flac flv gsm m2ts m4a m4b m4v mka mkv mov mp2 mp3 mp4
mpeg mpg mpga mts oga ogg ogv opus qta rf64 sph spx w64 wav wave webm wma wmv wv"""
JOURNAL = ".earmark"  # in the output folder. It holds digests, and no text.


def recordings(given: Path) -> list[Path]:
    """Every file in a folder, or in those below it, that has a suffix of audio or video and is not hidden."""

    def fail(error: OSError) -> None:
        raise error

    found, suffixes = [], {f".{suffix}" for suffix in MEDIA.split()}
    for folder, inner, names in os.walk(given, onerror=fail):
        inner[:] = [name for name in inner if not name.startswith(".")]
        found += [Path(folder, name) for name in names if name[0] != "." and Path(name).suffix.lower() in suffixes]
    if not found:
        raise EarmarkError(f"{given}: holds no audio or video")
    return sorted(found)


def output_names(rows: Sequence[Row], folders: Sequence[Path], suffix: str) -> list[Path]:
    """A recording's path within its folder. Where two would get one name, both say more of where they came from."""
    choices = [[Path(f"{name}{suffix}") for name in _names(row, folders)] for row in rows]
    counts = Counter(str(name).casefold() for names in choices for name in set(names))
    chosen = [next((name for name in names if counts[str(name).casefold()] == 1), None) for names in choices]
    if None in chosen:
        number = chosen.index(None)
        raise rows[number].error(f"another recording would be written to {choices[number][0]} too")
    return [name for name in chosen if name]


def write_files(rows: Sequence[Row], compute: Compute, folder: Path, names: Sequence[Path], settings: Any) -> int:
    """A file that is up to date stays, even if it was edited since. One that is not is replaced only if it was not."""
    if folder.exists() and not folder.is_dir():
        raise EarmarkError(f"{folder} is a file: give a folder to write to")
    folder.mkdir(parents=True, exist_ok=True)
    journal, inputs = Journal(folder / JOURNAL), row_inputs(rows, settings)

    def outcomes() -> Iterator[Outcome]:
        wanted = []
        for number, name in enumerate(names):
            made_from, content = journal.get(name) or (None, None)
            if isinstance(inputs[number], EarmarkError):
                yield number, inputs[number]
            elif not os.path.lexists(folder / name):
                wanted.append(number)
            elif made_from == digest(inputs[number]):
                yield number, ""
            elif (folder / name).is_file() and content == digest((folder / name).read_bytes()):
                wanted.append(number)
            else:
                yield number, EarmarkError(f"{folder / name} was edited, or is not earmark's: move it, or delete it")
        for place, result in compute([rows[number] for number in wanted]) if wanted else ():
            yield wanted[place], write(wanted[place], result) if isinstance(result, str) else result

    def write(number: int, result: str) -> str | EarmarkError:
        path, content = folder / names[number], f"{result}\n".encode(errors="backslashreplace")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, content)
        except OSError as error:
            return EarmarkError(f"{path}: {error.strerror}")
        journal.put(names[number], [digest(inputs[number]), digest(content)])
        return result

    return int(sum(1 for _ in succeeded(rows, progress(outcomes(), len(rows)))) < len(rows))


def _names(row: Row, folders: Sequence[Path]) -> list[Path | str]:
    """Without a suffix, from the shortest to the most telling."""
    audio = Path(str(row.fields.get("audio_filepath", "")))
    if row.manifest:
        span = f"@{row.fields['offset']}" if row.fields.get("offset") else ""
        own = re.sub(r"[^\w@ .+-]|^\.", "_", str(row.fields.get("id") or f"{audio.stem}{span}"))
        return [*filter(None, [own]), f"{own}.line{row.line}"]
    root = next((folder for folder in folders if audio.is_relative_to(folder)), audio.parent)
    within = audio.relative_to(root)
    within = Path(audio.name) if ".." in within.parts else within
    return [within.with_suffix(""), within, root.resolve().name / within.with_suffix(""), root.resolve().name / within]
