"""Transcribe recordings, getting the listed phrases right."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import earmark
from earmark.cli.arguments import add_model, add_phrases, load_arguments, read_phrases, result_settings
from earmark.cli.output import Outcome, one_by_one, write_rows
from earmark.cli.overwriting import refuse_overwrite
from earmark.cli.workers import add_workers, is_spread, spread
from earmark.errors import EarmarkError
from earmark.integration.quiet import quiet
from earmark.io.manifest import Row, read_manifest
from earmark.io.storage import MODEL_KEYS, stamp
from earmark.io.subtitles import to_srt, to_vtt
from earmark.phrases import PhraseList
from earmark.transcript import Transcript

if TYPE_CHECKING:
    from earmark.recognizer import Recognizer, Request

FORMATS = {".txt": "text", ".jsonl": "jsonl", ".json": "jsonl", ".srt": "srt", ".vtt": "vtt"}
# A worker gets a few batches at a time, or less where that would leave too few jobs to share out.
ROWS_PER_JOB, MIN_JOBS = 64, 16
ROW_VERSION = 2  # of an output row, so that a resumed run does not take up rows that lack some of its fields


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("audio", nargs="*", help="WAV, FLAC, MP3, Opus, M4A or anything else that FFmpeg reads")
    parser.add_argument("--manifest", type=Path, metavar="FILE", help="NeMo's JSON Lines, in place of audio files")
    parser.add_argument("--output", type=Path, metavar="FILE", help="by default, standard output")
    parser.add_argument("--format", choices=["text", "jsonl", "srt", "vtt"], help="by default, as the output's suffix")
    add_phrases(parser)
    add_model(parser)
    add_workers(parser)


def run(arguments: argparse.Namespace) -> int:
    rows, output = read_rows(arguments), arguments.output
    form = arguments.format or FORMATS.get(
        output.suffix.lower() if output else "", "jsonl" if arguments.manifest else "text"
    )
    if form in ("srt", "vtt") and len(rows) != 1:
        raise EarmarkError(f"{form} subtitles are for one recording, and {len(rows)} were given")
    phrases, is_shared = read_phrases(arguments), is_spread(arguments)
    worker = _Worker(load_arguments(arguments), phrases)

    def transcribe(wanted: Sequence[Row]) -> Iterator[Outcome]:
        outcomes = _spread(arguments, worker, wanted) if is_shared else worker.outcomes(wanted)
        for number, outcome in outcomes:
            yield number, outcome if isinstance(outcome, EarmarkError) else _formatted(outcome, wanted[number], form)

    settings = [*result_settings(arguments, phrases), form, ROW_VERSION]
    return write_rows(rows, transcribe, output, arguments.stdout, settings)


class _Worker:
    """Transcribes rows, in this process or in one of dask's."""

    def __init__(self, loading: dict[str, Any], phrases: PhraseList) -> None:
        self.loading, self.phrases = loading, phrases

    @cached_property
    def recognizer(self) -> "Recognizer":
        return earmark.load(phrases=self.phrases, **self.loading)

    def outcomes(self, rows: Sequence[Row]) -> Iterator[tuple[int, Transcript | EarmarkError]]:
        def request(row: Row) -> "Request":
            return earmark.Request(row.audio(), row.phrases(), **row.span())

        return self.recognizer.transcribe_each(request for _, request in one_by_one(request, rows))

    def __call__(self, job: tuple[int, list[Row]]) -> list[tuple[int, Transcript | EarmarkError]]:
        with quiet(not self.loading["verbose"]):
            return list(self.outcomes(job[1]))


def _spread(
    arguments: argparse.Namespace, worker: _Worker, rows: Sequence[Row]
) -> Iterator[tuple[int, Transcript | EarmarkError]]:
    """A worker may have another working directory, so it is given whole paths."""
    for key in MODEL_KEYS:
        if (name := worker.loading.get(key)) and Path(name).exists():
            worker.loading[key] = str(Path(name).absolute())
    placed = [replace(row, fields={**row.fields, "audio_filepath": str(row.audio().absolute())}) for row in rows]
    size = min(max(len(rows) // MIN_JOBS, 1), ROWS_PER_JOB)
    jobs = [(start, placed[start : start + size]) for start in range(0, len(rows), size)]
    for (start, _), outcomes in spread(arguments, worker, jobs):
        yield from ((start + number, outcome) for number, outcome in outcomes)


def _formatted(transcript: Transcript, row: Row, form: str) -> str:
    if form == "jsonl":
        matches, words = ([asdict(part) for part in parts] for parts in (transcript.matches, transcript.words))
        return row.updated(pred_text=transcript.text, draft_text=transcript.draft, matches=matches, words=words)
    return {"text": str, "srt": to_srt, "vtt": to_vtt}[form](transcript)  # type: ignore[operator]


def read_rows(arguments: argparse.Namespace) -> list[Row]:
    """The recordings of a command, checked before a model is loaded for them."""
    files = getattr(arguments, "audio", [])
    if bool(files) == bool(arguments.manifest):
        raise EarmarkError("give either audio files or --manifest")
    rows = [Row({"audio_filepath": file}) for file in files] or read_manifest(arguments.manifest, keep_broken=True)
    for file in files:
        if not stamp(Path(file)):
            raise EarmarkError(f"{file}: no such file")
    inputs = [Path(arguments.model), *(arguments.phrases or ()), *filter(None, [arguments.manifest])]
    for row in rows:
        with suppress(EarmarkError):  # a broken row is named when its turn comes
            inputs.append(row.audio())
    refuse_overwrite(arguments.output, inputs)
    return rows
