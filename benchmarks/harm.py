"""B-WER against words broken, for earmark and its peers, on lists that resemble the speech.

    python -m benchmarks.harm DATA [--models ...]

Each peer runs at every one of its settings on the test set itself, so no tuning on dev could have served it better.
"""

import argparse
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from benchmarks.accuracy import run
from benchmarks.caching import RESULTS
from benchmarks.systems import systems
from earmark.evaluation.metrics import fixed_and_broken
from earmark.integration.quiet import quiet

CTC_PEERS = ["ctc-beam-decoder-defaults", "ctc-beam-decoder", "nemo-spotter", "nemo-boosting"]
WHISPER_PEERS = ["flat-trie", "prompt"]
OWN_DRAFT = {"prompt"}  # the others write what earmark does when they have no list


class Panel(NamedTuple):
    model: str
    folder: str  # beside DATA, or DATA itself
    subset: str
    lists: str
    title: str


PANELS = [
    *(Panel(model, "../talks", "test", "terms", "talks") for model in ("whisper-base", "wav2vec2")),
    *(Panel(model, ".", "test-other", "near", "near misses") for model in ("whisper-tiny.en", "wav2vec2")),
]


def points(data: Path, panel: Panel) -> Iterator[dict[str, Any]]:
    folder = (data / panel.folder).resolve()
    for name in ["earmark", "earmark-strength-1.5", *(CTC_PEERS if panel.model == "wav2vec2" else WHISPER_PEERS)]:
        plain = run(folder, panel.model, name if name in OWN_DRAFT else "earmark", panel.subset, "none", None)
        for setting in systems(panel.model)[name].settings:
            result = run(folder, panel.model, name, panel.subset, panel.lists, setting)
            yield {**result, **fixed_and_broken(result["tallies"], plain["tallies"]), "system": name}


def plot(measured: dict[Panel, list[dict[str, Any]]], path: Path) -> None:
    figure = Figure((11, 7), layout="constrained")
    for (panel, results), axes in zip(measured.items(), figure.subplots(2, 2).flat, strict=False):
        for name, own in groupby(results, lambda result: result["system"]):
            broken, bwer = zip(*sorted((result["broken"], result["bwer"]) for result in own), strict=True)
            axes.plot(
                broken,
                bwer,
                "*" if name.startswith("earmark") else "o-",
                markersize=14 if name.startswith("earmark") else 5,
                label=name,
            )
        axes.set_xscale("symlog", linthresh=10)
        axes.set(title=f"{panel.model}, {panel.title}", xlabel="right words broken", ylabel="B-WER (%)", xlim=0, ylim=0)
        axes.legend(fontsize=8)
    figure.savefig(path, dpi=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", default=[panel.model for panel in PANELS])
    arguments = parser.parse_args()
    with quiet():
        found = {panel: list(points(arguments.data, panel)) for panel in PANELS if panel.model in arguments.models}
    line = "{system} {setting}: {wer:.2f} / {uwer:.2f} / {bwer:.2f}, {fixed} fixed, {broken} broken"
    for panel, results in found.items():
        print(f"{panel.model}, {panel.title}", *(line.format(**result) for result in results), sep="\n  ")
    plot(found, RESULTS / "harm.png")
