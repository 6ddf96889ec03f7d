"""Cut each row's list down to the phrases that its recording may hold."""

import argparse
import json
from functools import partial
from pathlib import Path

from earmark.cli.arguments import add_model, add_phrases, load_model, read_phrases, result_settings
from earmark.cli.messages import tell
from earmark.cli.output import one_by_one, write_rows
from earmark.cli.transcribe import read_rows
from earmark.io.manifest import Row


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--manifest", type=Path, required=True, metavar="FILE")
    parser.add_argument("--output", type=Path, metavar="FILE", help="by default, standard output")
    add_phrases(parser)
    add_model(parser)


def run(arguments: argparse.Namespace) -> int:
    from earmark.evaluation.metrics import shortlist_figures

    rows, phrases = read_rows(arguments), read_phrases(arguments)
    recognizer, written = load_model(arguments, phrases), list[str]()
    moved = not arguments.output or arguments.output.resolve().parent != arguments.manifest.resolve().parent

    def shorten(row: Row) -> str:
        kept = recognizer.shortlist(row.audio(), row.phrases(), **row.span())
        audio = {"audio_filepath": str(row.audio().absolute())} if moved else {}  # the output is a manifest too
        return row.updated(**audio, phrases=kept.to_json())

    settings = [*result_settings(arguments, phrases), moved]
    status = write_rows(rows, partial(one_by_one, shorten), arguments.output, arguments.stdout, settings, written)
    results = [Row(json.loads(line)) for line in written]
    if results and all("keywords" in row.fields for row in results):
        figures = shortlist_figures([(row.strings("keywords"), row.phrases().texts) for row in results])
        tell("recall {recall:.1f}%, precision {precision:.1f}%, {kept:.1f} phrases kept a row".format(**figures))
    return status
