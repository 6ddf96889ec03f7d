"""Transcribe recordings, getting the listed phrases right."""

import argparse
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from earmark.cli.arguments import add_model, add_phrases, load_arguments, load_model, read_phrases
from earmark.cli.output import refuse_overwrite, write_rows
from earmark.errors import EarmarkError
from earmark.io.manifest import Row, read_manifest
from earmark.io.subtitles import to_srt, to_vtt

FORMATS = {".txt": "text", ".jsonl": "jsonl", ".json": "jsonl", ".srt": "srt", ".vtt": "vtt"}
ROW_VERSION = 2  # of an output row, so that a resumed run does not take up rows that lack some of its fields


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("audio", nargs="*", help="WAV, FLAC, MP3, Opus, M4A or anything else that FFmpeg reads")
    parser.add_argument("--manifest", type=Path, metavar="FILE", help="NeMo's JSON Lines, in place of audio files")
    parser.add_argument("--output", type=Path, metavar="FILE", help="by default, standard output")
    parser.add_argument("--format", choices=["text", "jsonl", "srt", "vtt"], help="by default, as the output's suffix")
    add_phrases(parser)
    add_model(parser)


def run(arguments: argparse.Namespace) -> int:
    rows, output = read_rows(arguments), arguments.output
    form = arguments.format or FORMATS.get(
        output.suffix.lower() if output else "", "jsonl" if arguments.manifest else "text"
    )
    if form in ("srt", "vtt") and len(rows) != 1:
        raise EarmarkError(f"{form} subtitles are for one recording, and {len(rows)} were given")
    phrases = read_phrases(arguments)
    recognizer = load_model(arguments, phrases)

    def transcribe(row: Row) -> str:
        transcript = recognizer.transcribe(row.audio(), row.phrases(), **row.span())
        if form == "jsonl":
            matches, words = ([asdict(part) for part in parts] for parts in (transcript.matches, transcript.words))
            return row.updated(pred_text=transcript.text, draft_text=transcript.draft, matches=matches, words=words)
        return {"text": str, "srt": to_srt, "vtt": to_vtt}[form](transcript)  # type: ignore[operator]

    settings = [
        load_arguments(arguments),
        form,
        ROW_VERSION,
        phrases.texts,
        list(phrases.details.items()),
    ]
    return write_rows(rows, transcribe, output, arguments.stdout, settings)


def read_rows(arguments: argparse.Namespace) -> list[Row]:
    """The recordings of a command, checked before a model is loaded for them."""
    files = getattr(arguments, "audio", [])
    if bool(files) == bool(arguments.manifest):
        raise EarmarkError("give either audio files or --manifest")
    rows = [Row({"audio_filepath": file}) for file in files] or read_manifest(arguments.manifest, keep_broken=True)
    for file in files:
        if not Path(file).exists():
            raise EarmarkError(f"{file}: no such file")
    inputs = [Path(arguments.model), *(arguments.phrases or ()), *filter(None, [arguments.manifest])]
    for row in rows:
        with suppress(EarmarkError):  # a broken row is named when its turn comes
            inputs.append(row.audio())
    refuse_overwrite(arguments.output, inputs)
    return rows
