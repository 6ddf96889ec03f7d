"""Runs systems on lists, each peer at its best setting on dev. Results are kept in `exp/bench`, so a run resumes.

python -m benchmarks.accuracy DATA MODEL [--systems ...] [--lists ...] [--subset test-other]
"""

import argparse
import json
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.caching import RESULTS, keyed, stamps
from benchmarks.clock import timed
from benchmarks.data import SIZES, WRONG, fingerprint, tallies, utterances
from benchmarks.memory import PeakMemory
from benchmarks.page import changes, markdown, rates
from benchmarks.systems import CTC_PEERS, LABELS, OWN_DRAFTS, WHISPER_PEERS, systems
from earmark.evaluation.intervals import interval
from earmark.evaluation.metrics import Tally
from earmark.integration.quiet import quiet
from earmark.io.storage import write_whole

TUNING_STEP = 5  # peers are tuned on every fifth utterance of dev


def run(data: Path, model: str, name: str, subset: str, lists: str, setting: Any, step: int = 1) -> dict[str, Any]:
    spoken = utterances(data, subset, lists)[::step]
    weights = [*Path("exp/small").rglob("*")] if model in ("hybrid", "espnet") else []
    path = keyed(RESULTS / model, fingerprint(spoken), stamps(weights), setting) / f"{name}.{subset}.{lists}.json"
    if not path.exists():
        system, texts, seconds = systems(model)[name], [], 0.0
        system.decode(system.inputs(spoken[0]), ["warm"], setting)  # loads the model and the kernels
        with PeakMemory() as memory:
            system.decode(system.inputs(spoken[0]), spoken[0].phrases, setting)  # compiles a shared list
            for utterance in spoken:
                text, taken = timed(partial(system.decode, system.inputs(utterance), utterance.phrases, setting))
                texts.append(text)
                seconds += taken
        write_whole(path, json.dumps({"texts": texts, "ms": 1000 * seconds / len(spoken), "mb": memory.megabytes}))
    result = json.loads(path.read_text())
    counts = tallies(spoken, result["texts"])
    return {**result, **Tally.sum(counts).figures(), "tallies": counts, "setting": setting}


def tuned(data: Path, model: str, name: str, subset: str, lists: str, step: int = 1) -> dict[str, Any]:
    """At the setting with the lowest WER on dev. A list of wrong words gets the setting for its size."""
    settings, size = systems(model)[name].settings, "n1000" if lists == WRONG else lists

    def errors(setting: Any) -> tuple[float, float]:
        result = run(data, model, name, "dev", size, setting, TUNING_STEP)
        return result["wer"], result["bwer"]

    return run(data, model, name, subset, lists, min(settings, key=errors) if len(settings) > 1 else settings[0], step)


def beside_peers(data: Path, model: str, names: list[str]) -> str:
    """With the 95% interval of how much higher each peer's B-WER is than earmark's."""

    def row(name: str) -> list[str]:
        cells, times = [LABELS[name], rates(plain(data, model, name))], []
        for lists in ("n100", "n1000"):
            own, ours = (tuned(data, model, each, "test-other", lists) for each in (name, "earmark"))
            gap = " ({:+.1f} to {:+.1f})".format(*interval(own["tallies"], "bwer", ours["tallies"]))
            cells.append(rates(own) + gap * (name != "earmark"))
            times.append(f"{own['ms']:,.1f}")
        return [*cells, f"{tuned(data, model, name, 'test-other', WRONG)['wer']:.2f}", " and ".join(times)]

    header = ["System", "No list", "100 distractors", "1,000", "WER with 1,000 wrong words", "ms at 100 and 1,000"]
    return markdown(header, map(row, names))


def plain(data: Path, model: str, name: str, subset: str = "test-other") -> dict[str, Any]:
    """With no list, most systems write what earmark does."""
    return run(data, model, OWN_DRAFTS.get(name, "earmark"), subset, "none", None)


def wav2vec2_table(data: Path) -> str:
    return beside_peers(data, "wav2vec2", ["earmark", *CTC_PEERS])


def whisper_table(data: Path) -> str:
    return beside_peers(data, "whisper-tiny.en", ["earmark", *WHISPER_PEERS, "shortlisted-prompt"])


def large_lists_table(data: Path) -> str:
    def cell(model: str, lists: str) -> str:
        result = run(data, model, "earmark", "test-other", lists, None)
        return f"{rates(result)}, {result['ms']:.1f} ms"

    rows = ([model, cell(model, "10k"), cell(model, "100k")] for model in ("wav2vec2", "whisper-tiny.en"))
    return markdown(["earmark on", "One list of 10,000", "One list of 100,000"], rows)


def hybrid_table(data: Path) -> str:
    def row(label: str, head: str) -> list[str]:
        name = f"earmark-{head}-greedy_batch"
        none, usual, near = (run(data, "hybrid", name, "test-other", each, None) for each in ("none", "n100", "near"))
        return [label, rates(none), rates(usual), changes(near["tallies"], none["tallies"])]

    rows = [row("CTC head", "ctc"), row("Transducer, without its CTC head", "joint")]
    return markdown(["Decoder", "No list", "100 distractors", "Near misses"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model")
    parser.add_argument("--systems", nargs="+")
    parser.add_argument("--lists", nargs="+", default=["none", *SIZES, WRONG])
    parser.add_argument("--subset", default="test-other")
    parser.add_argument("--step", type=int, default=1, help="take every nth utterance")
    arguments = parser.parse_args()
    for lists in arguments.lists:
        with quiet():
            names = arguments.systems or list(systems(arguments.model))
        for name in (name for name in names if lists != "none" or name.startswith("earmark")):
            with quiet():
                result = tuned(arguments.data, arguments.model, name, arguments.subset, lists, arguments.step)
            rest = "{false_accepts} false accepts, {ms:.1f} ms, {mb:.0f} MB, setting {setting}".format(**result)
            print(f"{arguments.model} {arguments.subset} {lists} {name}: {rates(result)}, {rest}", flush=True)
