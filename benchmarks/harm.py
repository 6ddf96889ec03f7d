"""B-WER against words broken, for earmark and its peers, on lists that resemble the speech.

Each peer runs at every one of its settings on the test set itself, so no tuning on dev could have served it better.
"""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from benchmarks.accuracy import plain, run
from benchmarks.caching import RESULTS
from benchmarks.page import markdown
from benchmarks.systems import CTC_PEERS, LABELS, WHISPER_PEERS, systems
from earmark.evaluation.metrics import fixed_and_broken

Point = dict[str, Any]


def near_misses_table(data: Path) -> str:
    measured = {model: [*points(data, model, "test-other", "near")] for model in ("wav2vec2", "whisper-tiny.en")}
    _plot(measured, RESULTS / "near-misses.png")
    return _table(measured)


def talks_table(data: Path) -> str:
    measured = {
        model: [*points(data.parent / "talks", model, "test", "terms")] for model in ("wav2vec2", "whisper-base")
    }
    _plot(measured, RESULTS / "talks.png")
    return _table(measured)


def points(data: Path, model: str, subset: str, lists: str) -> Iterator[Point]:
    for name in ["earmark", "earmark-strength-1.5", *(CTC_PEERS if model == "wav2vec2" else WHISPER_PEERS)]:
        before = plain(data, model, name, subset)["tallies"]
        for setting in systems(model)[name].settings:
            result = run(data, model, name, subset, lists, setting)
            yield {**result, **fixed_and_broken(result["tallies"], before), "label": LABELS[name]}


def _plot(measured: dict[str, list[Point]], path: Path) -> None:
    figure = Figure((11, 4), layout="constrained")
    for (model, results), axes in zip(measured.items(), figure.subplots(1, len(measured)), strict=True):
        for label, own in groupby(results, lambda result: result["label"]):
            broken, bwer = zip(*sorted((result["broken"], result["bwer"]) for result in own), strict=True)
            style, size = ("*", 14) if label.startswith("earmark") else ("o-", 5)
            axes.plot(broken, bwer, style, markersize=size, label=label.replace("`", ""))
        axes.set_xscale("symlog", linthresh=10)
        axes.set(title=model, xlabel="right words broken", ylabel="B-WER (%)", xlim=0, ylim=0)
        axes.legend(fontsize=8)
    figure.savefig(path, dpi=80)


def _table(measured: dict[str, list[Point]]) -> str:
    rows = (_row(model, point) for model, own in measured.items() for point in own)
    return markdown(["Model", "System", "Setting", "B-WER", "Words fixed", "Words broken"], rows)


def _row(model: str, point: Point) -> list[str]:
    setting = str(point["setting"] or "").strip("()")
    return [model, point["label"], setting, f"{point['bwer']:.1f}", f"{point['fixed']:,}", f"{point['broken']:,}"]
