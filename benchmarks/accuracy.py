"""Runs systems on lists, each peer at its best setting on dev. Results are kept in `exp/bench`, so a run resumes.

python -m benchmarks.accuracy DATA MODEL [--systems ...] [--lists ...] [--subset test-other]
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

from benchmarks.caching import RESULTS, keyed, stamps
from benchmarks.data import SIZES, WRONG, Utterance, fingerprint, tallies, utterances
from benchmarks.memory import PeakMemory
from benchmarks.systems import systems
from earmark.evaluation.metrics import Tally
from earmark.integration.quiet import quiet
from earmark.io.storage import digest, write_whole

TUNING_STEP = 5  # peers are tuned on every fifth utterance of dev


def result_path(model: str, name: str, subset: str, lists: str, step: int = 1, setting: Any = None) -> Path:
    return keyed(RESULTS) / model / name / f"{subset}.{lists}.{step}.{setting}.json".replace(" ", "")


def read_result(path: Path, spoken: list[Utterance]) -> dict[str, Any] | None:
    """None unless it was made from these utterances and lists, and from the weights that are there now."""
    result = json.loads(path.read_text()) if path.exists() else {}
    return result if result.get("inputs") == _inputs(spoken, path) else None


def _inputs(spoken: list[Utterance], path: Path) -> str:
    model = path.parts[-3]
    trained = ["small/*.nemo", "small/*/*.pth"] if model in ("hybrid", "espnet") else []
    return digest([fingerprint(spoken), stamps(file for pattern in trained for file in Path("exp").glob(pattern))])


def run(data: Path, model: str, name: str, subset: str, lists: str, setting: Any, step: int = 1) -> dict[str, Any]:
    spoken = utterances(data, subset, lists)[::step]
    path = result_path(model, name, subset, lists, step, setting)
    if read_result(path, spoken) is None:
        system, texts, seconds = systems(model)[name], [], 0.0
        system.decode(system.inputs(spoken[0]), ["warm"], setting)  # loads the model and the kernels
        with PeakMemory() as memory:
            system.decode(system.inputs(spoken[0]), spoken[0].phrases, setting)  # compiles a shared list
            for utterance in spoken:
                inputs, start = system.inputs(utterance), time.process_time()
                texts.append(system.decode(inputs, utterance.phrases, setting))
                seconds += time.process_time() - start
        path.parent.mkdir(parents=True, exist_ok=True)
        measured = {"texts": texts, "ms": 1000 * seconds / len(spoken), "mb": memory.megabytes}
        write_whole(path, json.dumps({**measured, "inputs": _inputs(spoken, path)}))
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
            line = "{wer:.2f} / {uwer:.2f} / {bwer:.2f}, {false_accepts} false accepts, {ms:.1f} ms, setting {setting}"
            print(arguments.model, arguments.subset, lists, name, line.format(**result), flush=True)
