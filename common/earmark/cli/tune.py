"""Show B-WER against U-WER over strengths on a labelled manifest, and recommend one."""

import argparse
import json
from pathlib import Path
from typing import Any

from earmark.cli.arguments import add_model, add_phrases, load_model, read_phrases
from earmark.cli.messages import progress
from earmark.errors import EarmarkError
from earmark.io.manifest import read_manifest

STRENGTHS = [0.5, 0.75, 0.9, 1.0, 1.1, 1.25, 1.5, 2.0]
HARM = 0.1  # the points of U-WER that a strength may add


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--manifest", type=Path, required=True, metavar="FILE", help="rows with text")
    parser.add_argument("--strengths", type=float, nargs="+", default=STRENGTHS, metavar="S")
    parser.add_argument("--json", action="store_true")
    add_phrases(parser)
    add_model(parser)


def run(arguments: argparse.Namespace) -> None:
    from earmark.evaluation.metrics import Tally
    from earmark.evaluation.protocol import with_listed_keywords
    from earmark.evaluation.repeats import changed_options, encoding_once
    from earmark.evaluation.scoring import score_texts

    phrases = read_phrases(arguments)
    rows = with_listed_keywords(read_manifest(arguments.manifest), phrases)
    if not any(row.strings("keywords") for row in rows):
        raise EarmarkError(f"{arguments.manifest}: no row has keywords, or a text with a listed phrase in it")
    recognizer = load_model(arguments, phrases)
    texts: dict[float, list[str]] = {strength: [] for strength in sorted({0.0, *arguments.strengths})}
    with encoding_once(recognizer):
        for row in progress(rows, len(rows)):
            listed = row.phrases()
            for strength, written in texts.items():
                with changed_options(recognizer, strength=strength):
                    written.append(recognizer.transcribe(row.audio(), listed, **row.span()).text)
    results = [
        {"strength": s, **Tally.sum(score_texts(rows, written, phrases)).figures()} for s, written in texts.items()
    ]
    best = recommend(results)
    print(
        json.dumps({"results": results, "recommended": best}) if arguments.json else _table(results, best),
        file=arguments.stdout,
    )


def recommend(results: list[dict[str, Any]]) -> float:
    """The lowest B-WER that does no harm to other words, and among equals the nearest to the default."""
    safe = [result for result in results if (result["uwer"] or 0) <= (results[0]["uwer"] or 0) + HARM]
    return min(safe, key=lambda result: (result["bwer"], result["wer"], abs(result["strength"] - 1)))["strength"]


def _table(results: list[dict[str, Any]], best: float) -> str:
    line = "{strength:8g}  {bwer:6.2f}  {uwer:6.2f}  {wer:6.2f}  {false_accepts:13}"
    lines = [line.format(**{key: value or 0 for key, value in result.items()}) for result in results]
    return "\n".join(["strength   B-WER   U-WER     WER  false accepts", *lines, f"\nRecommended: --strength {best:g}"])
