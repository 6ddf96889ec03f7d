"""Runs systems on lists, each peer at its best setting on dev. Results are kept in `exp/bench`, so a run resumes.

python -m benchmarks.accuracy DATA MODEL [--systems ...] [--lists ...] [--subset test-other]
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

from benchmarks.data import SIZES, WRONG, tallies, utterances
from benchmarks.memory import PeakMemory
from benchmarks.systems import systems
from earmark.evaluation.metrics import Tally
from earmark.quiet import quiet

RESULTS = Path("exp/bench")
TUNING_STEP = 5  # peers are tuned on every fifth utterance of dev


def run(data: Path, model: str, name: str, subset: str, lists: str, setting: Any, step: int = 1) -> dict[str, Any]:
    path = RESULTS / model / name / f"{subset}.{lists}.{step}.{setting}.json".replace(" ", "")
    spoken = utterances(data, subset, lists)[::step]
    if not path.exists():
        system, texts, seconds = systems(model)[name], [], 0.0
        system.decode(system.inputs(spoken[0]), ["warm"], setting)  # loads the model and the kernels
        with PeakMemory() as memory:
            system.decode(system.inputs(spoken[0]), spoken[0].phrases, setting)  # compiles a shared list
            for utterance in spoken:
                inputs, start = system.inputs(utterance), time.process_time()
                texts.append(system.decode(inputs, utterance.phrases, setting))
                seconds += time.process_time() - start
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"texts": texts, "ms": 1000 * seconds / len(spoken), "mb": memory.megabytes}))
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
            names = arguments.systems or [name for name in systems(arguments.model) if not name.startswith("adapter")]
        for name in (name for name in names if lists != "none" or name.startswith("earmark")):
            with quiet():
                result = tuned(arguments.data, arguments.model, name, arguments.subset, lists, arguments.step)
            line = "{wer:.2f} / {uwer:.2f} / {bwer:.2f}, {false_accepts} false accepts, {ms:.1f} ms, setting {setting}"
            print(arguments.model, arguments.subset, lists, name, line.format(**result), flush=True)
