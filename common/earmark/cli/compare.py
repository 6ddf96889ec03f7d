"""Compare systems on a labelled manifest, with your list or lists of several sizes, and write a table and a report."""

import argparse
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from earmark.cli.arguments import add_model, add_phrases, load_arguments, read_phrases
from earmark.cli.messages import progress, tell
from earmark.cli.workers import add_workers, is_spread, spread
from earmark.errors import EarmarkError
from earmark.integration.discovery import require_extra
from earmark.io.manifest import read_manifest
from earmark.phrases import PhraseList

SIZES = [0, 10, 100, 250]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--manifest", type=Path, required=True, metavar="FILE", help="rows with text")
    parser.add_argument("--output", type=Path, required=True, metavar="DIR")
    example = "such as 'prompt: --model openai/whisper-base --set prompt=true'; repeat it for each system"
    parser.add_argument("--system", action="append", required=True, metavar="'NAME: ARGUMENTS'", help=example)
    add_phrases(parser)
    by_default = f"the sizes of the lists to build; without --phrases, {' '.join(map(str, SIZES))} by default"
    parser.add_argument("--distractors", type=int, nargs="+", metavar="N", help=by_default)
    parser.add_argument("--pool", type=Path, metavar="FILE", help="distractors; by default the other rows' keywords")
    parser.add_argument("--prompt-order", action="store_true", help="also put the right words first and last")
    parser.add_argument("--language", default="en", metavar="L", help="of the rare words of rows without keywords")
    parser.add_argument("--seed", type=int, default=0)
    add_workers(parser)


def run(arguments: argparse.Namespace) -> None:
    require_extra("compare", ["distributed", "jinja2", "matplotlib"])
    from earmark.evaluation import comparison, report
    from earmark.evaluation.protocol import with_keywords, with_listed_keywords

    systems = dict(map(_parse_system, arguments.system))
    given, rows = read_phrases(arguments), read_manifest(arguments.manifest)
    sizes = arguments.distractors or ([] if given else SIZES)
    if len(systems) < len(arguments.system) or min(sizes, default=0) < 0:
        raise EarmarkError("each system needs a name of its own, and the distractors must be counts")
    rows = with_listed_keywords(rows, given) if given else with_keywords(rows, arguments.language)
    if not given and not any(row.strings("keywords") for row in rows):
        raise EarmarkError(f"{arguments.manifest}: no row has keywords or a rare word")
    pool = PhraseList(arguments.pool).texts
    listed = comparison.build_conditions(rows, sizes, arguments.seed, pool, arguments.prompt_order)
    listed |= {comparison.GIVEN_LIST: rows} if given else {}
    results = comparison.compare(systems, listed, given, arguments.output / "runs", partial(_run_all, arguments))
    table = report.markdown(results, list(listed))
    (arguments.output / "table.md").write_text(table, "utf-8")
    (arguments.output / "report.html").write_text(report.html(results, rows, arguments.manifest.name), "utf-8")
    print(f"B-WER / U-WER / WER (words fixed, words broken)\n\n{table}", file=arguments.stdout)
    tell(f"the report is {arguments.output / 'report.html'}")


def _parse_system(text: str) -> tuple[str, dict[str, Any]]:
    """A model's name alone is a system with default options."""
    name, colon, rest = text.partition(": ")
    parser = argparse.ArgumentParser(f"earmark compare --system '{name}:")
    add_model(parser)
    try:
        return name, load_arguments(parser.parse_args(shlex.split(rest) if colon else ["--model", text]))
    except ValueError as error:
        raise EarmarkError(f"system {name}: {error}") from error


def _run_all(arguments: argparse.Namespace, jobs: list[Any]) -> Iterator[tuple[int, Any]]:
    from earmark.evaluation.comparison import run_job

    finished = spread(arguments, run_job, jobs) if is_spread(arguments) else enumerate(map(run_job, jobs))
    yield from progress(finished, len(jobs), "job")
