"""Tables and plots of the results that `benchmarks.accuracy` has kept for this code. It runs nothing.

python -m benchmarks.report DATA
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.accuracy import read_result
from benchmarks.caching import RESULTS, keyed
from benchmarks.data import SIZES, tallies, utterances
from earmark.evaluation.intervals import interval
from earmark.evaluation.metrics import Tally

PLOTTED = ["wav2vec2", "whisper-tiny.en"]


def read(data: Path) -> list[dict]:
    found = []
    for path in sorted(keyed(RESULTS).glob("*/*/test-*.json")):
        subset, lists, step, setting = path.stem.split(".", 3)
        spoken = utterances(data, subset, lists)[:: int(step)]
        if not (result := read_result(path, spoken)):
            continue
        counts = tallies(spoken, result["texts"])
        subset += f", 1 in {step}" * (step != "1")
        names = {"model": path.parts[-3], "system": path.parts[-2], "subset": subset, "lists": lists, "step": step}
        found.append({**result, **names, **Tally.sum(counts).figures(), "setting": setting, "tallies": counts})
    return found


def table(results: list[dict]) -> str:
    lines = ["| Model | Set | List | System | WER / U-WER / B-WER | B-WER gap | False accepts | ms | MB | Setting |"]
    lines.append("|---" * 10 + "|")
    for result in sorted(results, key=lambda each: [each[key] for key in ("model", "subset", "lists")]):
        ours = result["system"].replace("nemo-boosting-", "earmark-") if result["model"] == "hybrid" else "earmark"
        same = [
            each for each in results if all(each[key] == result[key] for key in ("model", "subset", "lists", "step"))
        ]
        rival = next((each for each in same if each["system"] == ours and each is not result), None)
        gap = "{:+.1f} to {:+.1f}".format(*interval(result["tallies"], "bwer", rival["tallies"])) if rival else ""
        cells = "{model} | {subset} | {lists} | {system} | {wer:.2f} / {uwer:.2f} / {bwer:.2f} | {} | {false_accepts}"
        lines.append(f"| {cells} | {{ms:.1f}} | {{mb:.0f}} | {{setting}} |".format(gap, **result))
    return "\n".join(lines) + "\n"


def plot(results: list[dict], path: Path) -> None:
    figure = Figure((11, 7), layout="constrained")
    for model, (by_time, by_size) in zip(PLOTTED, figure.subplots(2, 2), strict=True):
        own = [each for each in results if (each["model"], each["subset"], each["step"]) == (model, "test-other", "1")]
        for number, system in enumerate(
            sorted({each["system"] for each in own}, key=lambda name: ("earmark" not in name, name))
        ):
            cells = {each["lists"]: each for each in own if each["system"] == system}
            sizes = [size for size in SIZES if size in cells]
            by_size.plot(
                [*map(SIZES.index, sizes)],
                [cells[size]["bwer"] for size in sizes],
                "o-",
                color=f"C{number}",
                label=system,
            )
            if "n100" in cells:
                by_time.plot(cells["n100"]["ms"], cells["n100"]["bwer"], "o", color=f"C{number}")
        by_time.set(
            title=f"{model}, 100 distractors", xscale="log", xlabel="ms after the encoder", ylabel="B-WER (%)", ylim=0
        )
        by_size.set(title=model, xlabel="list", xticks=range(4), xticklabels=["100", "1,000", "10k", "100k"], ylim=0)
        by_size.legend(fontsize=8)
    figure.savefig(path, dpi=80)


if __name__ == "__main__":
    kept = read(Path(sys.argv[1]))
    (RESULTS / "table.md").write_text(table(kept))
    plot(kept, RESULTS / "plots.png")
    print(table(kept))
