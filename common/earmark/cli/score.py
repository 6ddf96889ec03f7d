"""Score transcripts: WER, U-WER, B-WER, CER, keyword figures, and the words fixed and broken."""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

from earmark.cli.arguments import add_phrases, read_phrases
from earmark.io.manifest import read_manifest

NAMES = {"wer": "WER", "uwer": "U-WER", "bwer": "B-WER", "kmr": "KMR", "cer": "CER"}
SHARES = {"precision": "Keyword precision", "recall": "recall", "f": "F-score"}
MAX_LISTED = 30  # phrases of each kind; --json has them all


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", type=Path, help="a manifest with text and keywords")
    parser.add_argument("output", type=Path, help="rows with pred_text")
    parser.add_argument("--baseline", type=Path, metavar="FILE", help="another output, to compare with")
    parser.add_argument("--json", action="store_true")
    add_phrases(parser)


def run(arguments: argparse.Namespace) -> None:
    from earmark.evaluation.intervals import interval
    from earmark.evaluation.metrics import Tally, fixed_and_broken
    from earmark.evaluation.protocol import with_listed_keywords
    from earmark.evaluation.scoring import score_file

    phrases = read_phrases(arguments)
    references = with_listed_keywords(read_manifest(arguments.reference), phrases)
    tallies = score_file(references, arguments.output, phrases)
    total = Tally.sum(tallies)
    report: dict[str, Any] = total.figures()
    if arguments.baseline:
        before = score_file(references, arguments.baseline, phrases)
        pairs = list(zip(tallies, before, strict=True))
        report |= fixed_and_broken(tallies, before)
        report["baseline"] = Tally.sum(before).figures()
        report["change_intervals"] = {rate: interval(tallies, rate, before) for rate in NAMES}
        report["phrases"] = {
            "gained": Counter(phrase for now, then in pairs for phrase in (now.found - then.found).elements()),
            "lost": Counter(phrase for now, then in pairs for phrase in (then.found - now.found).elements()),
            "still_missed": Counter(phrase for now, then in pairs for phrase in (now.missed & then.missed).elements()),
            "falsely_accepted": total.falsely_accepted,
        }
    print(json.dumps(report, ensure_ascii=False) if arguments.json else _text(report), file=arguments.stdout)


def _text(report: dict[str, Any]) -> str:
    lines = []
    for rate, name in NAMES.items():
        lines.append(f"{name:<6}{'n/a':>7}" if report[rate] is None else f"{name:<6}{report[rate]:7.2f}")
        if "baseline" in report and report[rate] is not None:
            (low, high), before = report["change_intervals"][rate], report["baseline"][rate]
            lines[-1] += f"  from {before:6.2f}  ({report[rate] - before:+.2f}, 95% interval {low:+.2f} to {high:+.2f})"
    shares = (f"{name} {report[key]:.1f}" for key, name in SHARES.items() if report[key] is not None)
    lines += filter(None, [", ".join(shares)])
    if "baseline" in report:
        lines.append("{fixed} words fixed, {broken} broken".format(**report))
    lines.append("{false_accepts} false accepts, {keywords} keywords, {words} words".format(**report))
    for kind, counts in report.get("phrases", {}).items():
        shown = [phrase if n == 1 else f"{phrase} ({n})" for phrase, n in counts.most_common(MAX_LISTED)]
        more = f", and {len(counts) - MAX_LISTED} more" if len(counts) > MAX_LISTED else ""
        lines.append(f"\n{kind.replace('_', ' ').capitalize()} ({counts.total()}): {', '.join(shown)}{more}")
    return "\n".join(lines)
