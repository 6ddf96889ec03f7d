"""A comparison as a Markdown table and as one self-contained HTML page."""

import io
import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from earmark.evaluation.comparison import NO_LIST, Condition, Result
from earmark.evaluation.intervals import interval
from earmark.evaluation.metrics import Tally, fixed_and_broken
from earmark.io.manifest import Row

Results = dict[str, dict[Condition, Result]]
RATES = {"bwer": "B-WER", "uwer": "U-WER", "wer": "WER"}
SHOWN_UTTERANCES = 25  # that got better, and that got worse, for each system


def markdown(results: Results, conditions: Sequence[Condition]) -> str:
    """B-WER / U-WER / WER, as in the paper's table I, and the words that a list fixed and broke."""
    names = [re.sub(r"[^\w\s.,-]", lambda mark: f"\\{mark.group()}", " ".join(name.split())) for name in results]
    lines = [["Right words", "Distractors", *names], ["---"] * (2 + len(names))]
    for condition in conditions:
        cells = [
            _cell(own[condition], own[NO_LIST]) if condition in own else "does not fit" for own in results.values()
        ]
        lines.append([_right_words(condition), str(condition.distractors), *cells])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def html(results: Results, rows: Sequence[Row], title: str) -> str:
    template = files("earmark.evaluation").joinpath("report.html").read_text("utf-8")
    systems = [{"name": name, "table": list(_table(own)), **_changes(own, rows)} for name, own in results.items()]
    is_built = any(each.right_words and not each.is_given for own in results.values() for each in own)
    chart = _chart(results) if is_built else None
    page = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(template)
    return page.render(title=title, utterances=len(rows), chart=chart, systems=systems, rates=RATES.values())


def _figures(result: Result) -> dict[str, float]:
    return {key: value or 0.0 for key, value in Tally.sum(result.tallies).figures().items()}


def _cell(result: Result, plain: Result) -> str:
    rates = " / ".join(f"{_figures(result)[rate]:.1f}" for rate in RATES)
    changes = " ({fixed}, {broken})".format(**fixed_and_broken(result.tallies, plain.tallies))
    return rates if result is plain else rates + changes


def _right_words(condition: Condition) -> str:
    if condition.is_given:
        return "your list"
    if condition.order != NO_LIST.order:
        return f"yes, {condition.order}"
    return "yes" if condition.right_words else "no"


def _table(own: dict[Condition, Result]) -> Iterator[dict[str, Any]]:
    for condition, result in own.items():
        figures = _figures(result)
        cells = [(figures[rate], *interval(result.tallies, rate, own[NO_LIST].tallies)) for rate in RATES]
        facts: dict[str, Any] = {
            "right": _right_words(condition),
            "distractors": condition.distractors,
            "seconds": result.seconds,
        }
        facts |= fixed_and_broken(result.tallies, own[NO_LIST].tallies)
        facts["shares"] = [figures[key] for key in ("precision", "recall", "f")]
        yield {**facts, "cells": cells, "false_accepts": int(figures["false_accepts"]), "plain": condition == NO_LIST}


def _changes(own: dict[Condition, Result], rows: Sequence[Row]) -> dict[str, Any]:
    """With the user's own list, or else the longest that has the right words."""
    condition = max(
        (c for c in own if c.order == NO_LIST.order), key=lambda c: (c.is_given, c.right_words, c.distractors)
    )
    plain, biased = own[NO_LIST], own[condition]
    utterances: list[dict[str, Any]] = [
        {"change": after.errors - before.errors, "said": row.string("text"), "before": old, "after": new}
        for row, before, after, old, new in zip(
            rows, plain.tallies, biased.tallies, plain.texts, biased.texts, strict=True
        )
    ]
    ranked = sorted(utterances, key=lambda each: -abs(each["change"]))
    groups = {"better": [u for u in ranked if u["change"] < 0], "worse": [u for u in ranked if u["change"] > 0]}
    return {
        "list": "your list" if condition.is_given else f"the right words and {condition.distractors} distractors",
        "groups": [(kind, len(us), us[:SHOWN_UTTERANCES]) for kind, us in groups.items()],
    }


def _chart(results: Results) -> str:
    figure = Figure((11, 3.6), layout="constrained")
    sizes = sorted({condition.distractors for own in results.values() for condition in own})
    for axes, (rate, title) in zip(figure.subplots(1, len(RATES)), RATES.items(), strict=True):
        for number, own in enumerate(results.values()):
            for right_words, style in ((True, "o-"), (False, "x:")):
                shown = [size for size in sizes if Condition(right_words, size) in own]
                values = [_figures(own[Condition(right_words, size)])[rate] for size in shown]
                axes.plot([*map(sizes.index, shown)], values, style, color=f"C{number}")
        axes.set(title=f"{title} (%)", xlabel="distractors", xticks=range(len(sizes)), xticklabels=sizes)
    figure.legend(axes.lines[::2], [name.replace("$", r"\$") for name in results], loc="outside right upper")
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "earmark"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()[svg.getvalue().index("<svg") :]
