"""Transcribe recordings, getting the listed phrases right."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import earmark
from earmark.cli.arguments import add_model, add_phrases, load_arguments, read_phrases, result_settings
from earmark.cli.folders import output_names, recordings, write_files
from earmark.cli.formats import FORMATS, SUBTITLES, SUFFIXES, formatted
from earmark.cli.output import Outcome, one_by_one, write_rows
from earmark.cli.overwriting import refuse_overwrite
from earmark.cli.workers import add_workers, is_spread, spread
from earmark.errors import EarmarkError
from earmark.integration.quiet import quiet
from earmark.io.manifest import Row, read_manifest
from earmark.io.storage import MODEL_KEYS, stamp
from earmark.phrases import PhraseList
from earmark.transcript import Transcript

if TYPE_CHECKING:
    from earmark.recognizer import Recognizer, Request

# A worker gets a few batches at a time, or less where that would leave too few jobs to share out.
ROWS_PER_JOB, MIN_JOBS = 64, 16
ROW_VERSION = 3  # of an output row, so that a resumed run does not take up rows that lack some of its fields

Heard = tuple[int, list[Transcript] | EarmarkError]  # a row's number, and a transcript for each of its channels


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("audio", nargs="*", help="folders, or WAV, MP3, M4A or any other files that FFmpeg reads")
    parser.add_argument("--manifest", type=Path, metavar="FILE", help="NeMo's JSON Lines, in place of audio files")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--output", type=Path, metavar="FILE", help="by default, standard output")
    output.add_argument("--output-dir", type=Path, metavar="DIR", help="write a file for each recording")
    parser.add_argument("--format", choices=SUFFIXES, help="by default, as the output's suffix")
    parser.add_argument("--channels", choices=["mix", "separate"], default="mix", help="such as the sides of a call")
    add_phrases(parser)
    add_model(parser)
    add_workers(parser)


def run(arguments: argparse.Namespace) -> int:
    rows, output, folder = read_rows(arguments), arguments.output, arguments.output_dir
    by_default = "jsonl" if arguments.manifest else "text"
    form = arguments.format or FORMATS.get(output.suffix.lower() if output else "", by_default)
    if form in SUBTITLES and len(rows) != 1 and not folder:
        raise EarmarkError(f"{form} subtitles are for one recording, and there are {len(rows)}: give --output-dir")
    folders = [path for path in map(Path, arguments.audio) if path.is_dir()]
    is_named = not folder and (bool(folders) or len(arguments.audio) > 1)
    phrases, is_shared = read_phrases(arguments), is_spread(arguments)
    worker = _Worker(load_arguments(arguments), phrases, arguments.channels == "separate")

    def transcribe(wanted: Sequence[Row]) -> Iterator[Outcome]:
        for number, heard in _spread(arguments, worker, wanted) if is_shared else worker.outcomes(wanted):
            yield number, heard if isinstance(heard, EarmarkError) else formatted(heard, wanted[number], form, is_named)

    settings = [*result_settings(arguments, phrases), form, arguments.channels, is_named, ROW_VERSION]
    if folder:
        return write_files(rows, transcribe, folder, output_names(rows, folders, SUFFIXES[form]), settings)
    return write_rows(rows, transcribe, output, arguments.stdout, settings)


class _Worker:
    """Transcribes rows, in this process or in one of dask's."""

    def __init__(self, loading: dict[str, Any], phrases: PhraseList, separates_channels: bool) -> None:
        self.loading, self.phrases, self.separates_channels = loading, phrases, separates_channels

    @cached_property
    def recognizer(self) -> "Recognizer":
        return earmark.load(phrases=self.phrases, **self.loading)

    def outcomes(self, rows: Sequence[Row]) -> Iterator[Heard]:
        """A row is done when the last of its channels is."""
        owners, pending = list[tuple[int, int]](), dict[int, list[Any]]()

        def requests() -> Iterator["Request | EarmarkError"]:
            for number, own in one_by_one(self._requests, rows):
                each = [own] if isinstance(own, EarmarkError) else own
                pending[number] = [None] * len(each)
                owners.extend((number, channel) for channel in range(len(each)))
                yield from each

        for place, outcome in self.recognizer.transcribe_each(requests()):
            number, channel = owners[place]
            pending[number][channel] = outcome
            if None not in pending[number]:
                heard = pending.pop(number)
                yield number, next((each for each in heard if isinstance(each, EarmarkError)), heard)

    def _requests(self, row: Row) -> list["Request"]:
        from earmark.audio import count_channels

        request = earmark.Request(row.audio(), row.phrases(), **row.span())
        count = count_channels(row.audio()) if self.separates_channels else 1
        return [request._replace(channel=channel) for channel in range(count)] if count > 1 else [request]

    def __call__(self, rows: list[Row]) -> list[Heard]:
        with quiet(not self.loading["verbose"]):
            return list(self.outcomes(rows))


def _spread(arguments: argparse.Namespace, worker: _Worker, rows: Sequence[Row]) -> Iterator[Heard]:
    """A worker may have another working directory, so it is given whole paths."""
    for key in MODEL_KEYS:
        if (name := worker.loading.get(key)) and Path(name).exists():
            worker.loading[key] = str(Path(name).absolute())
    placed = [replace(row, fields={**row.fields, "audio_filepath": str(row.audio().absolute())}) for row in rows]
    size = min(max(len(rows) // MIN_JOBS, 1), ROWS_PER_JOB)
    jobs = [placed[start : start + size] for start in range(0, len(rows), size)]
    for job, outcomes in spread(arguments, worker, jobs):
        yield from ((job * size + number, outcome) for number, outcome in outcomes)


def read_rows(arguments: argparse.Namespace) -> list[Row]:
    """The recordings of a command, checked before a model is loaded for them."""
    files = getattr(arguments, "audio", [])
    if bool(files) == bool(arguments.manifest):
        raise EarmarkError("give either audio files or --manifest")
    for file in files:
        if not stamp(Path(file)):
            raise EarmarkError(f"{file}: no such file")
    names = [name for file in files for name in (map(str, recordings(Path(file))) if Path(file).is_dir() else [file])]
    rows = [Row({"audio_filepath": name}) for name in names] or read_manifest(arguments.manifest, keep_broken=True)
    inputs = [Path(arguments.model), *(arguments.phrases or ()), *filter(None, [arguments.manifest])]
    for row in rows:
        with suppress(EarmarkError):  # a broken row is named when its turn comes
            inputs.append(row.audio())
    refuse_overwrite(arguments.output, inputs)
    return rows
