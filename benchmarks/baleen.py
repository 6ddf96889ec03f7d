"""Trains BaLEEN's variants on `exp/corpus` and compares them on its test articles, with two controls. It resumes.

python -m benchmarks.baleen DATA train|table|time [KEY=VALUE ...]
"""

import json
import random
import subprocess
import sys
from functools import cache
from pathlib import Path

import torch

import earmark
from benchmarks.caching import keyed, stamps
from benchmarks.data import CORPUS, Utterance, fingerprint, tallies, utterances
from benchmarks.outputs import WAV2VEC2
from benchmarks.speed import race
from earmark.evaluation.intervals import interval
from earmark.evaluation.metrics import Tally
from earmark.evaluation.repeats import changed_options

RESULTS = Path("exp/bench-baleen")
VARIANTS = {
    "baleen": [],
    "baleen-no-negatives": ["adapter.hard_negatives=0"],
    "baleen-late": ["adapter.layers=late"],
    "baleen-late-no-negatives": ["adapter.layers=late", "adapter.hard_negatives=0"],
    "logit-attention": ["method=logit-attention"],
}


def train(_: Path, *overrides: str) -> None:
    for name, own in VARIANTS.items():
        command = [sys.executable, "recipes/nemo/train.py", "recipes/nemo/small.yaml", f"name={name}"]
        subprocess.run([*command, *own, *overrides], check=True)


def test_sets(data: Path) -> dict[str, list[Utterance]]:
    own = utterances(CORPUS, "test", "keywords")
    articles = [json.loads(line)["article"] for line in (CORPUS / "test.jsonl").read_text("utf-8").splitlines()]
    draw, swapped = random.Random(0), []
    for utterance, article in zip(own, articles, strict=True):
        others = [each for each, its in zip(own, articles, strict=True) if its != article]
        swapped.append(utterance._replace(phrases=draw.choice(others).keywords))
    return {"own": own, "other": swapped, "real": utterances(data, "test-other", "n100")}


@cache
def recognizer(adapter: str | None) -> earmark.Recognizer:
    return earmark.load(WAV2VEC2, adapter=adapter and f"exp/{adapter}/adapter")


def transcripts(adapter: str | None, strength: int, name: str, spoken: list[Utterance]) -> list[str]:
    """The model runs in bfloat16, which is three times as fast."""
    weights = stamps(Path(f"exp/{adapter}/adapter").glob("*"))
    path = keyed(RESULTS, weights, fingerprint(spoken)) / f"{adapter}.{strength}.{name}.json"
    if not path.exists():
        with changed_options(recognizer(adapter), strength=strength), torch.autocast("cpu"):
            texts = [recognizer(adapter).transcribe(each.audio, each.phrases).text for each in spoken]
        path.write_text(json.dumps(texts))
    return json.loads(path.read_text())


def table(data: Path) -> None:
    """Each rate with the 95% interval of its difference from no biasing."""
    searched = [(None, 1), ("baleen", 1)]
    rows = {
        "own": [(None, 0), *((name, 0) for name in VARIANTS), *searched],
        "other": [("baleen", 0)],
        "real": [(None, 0), ("baleen", 0)],
    }
    for name, spoken in test_sets(data).items():
        plain = tallies(spoken, transcripts(None, 0, name.replace("other", "own"), spoken))
        for adapter, strength in rows[name]:
            counts = tallies(spoken, transcripts(adapter, strength, name, spoken))
            figures = Tally.sum(counts).figures()
            cells = (
                "{} {:.1f} ({:+.1f} to {:+.1f})".format(rate.upper(), figures[rate], *interval(counts, rate, plain))
                for rate in ("kmr", "wer")
            )
            print(f"RESULT {name} lists, adapter {adapter}, strength {strength}: {', '.join(cells)}", flush=True)


def time(data: Path) -> None:
    spoken = utterances(data, "test-other", "n100")[::10]
    adapted, fixed = recognizer("baleen").transcribe, earmark.PhraseList(spoken[0].phrases)
    runners = {"no list": lambda wave, _: adapted(wave), "precomputed": lambda wave, _: adapted(wave, fixed)}
    with changed_options(recognizer("baleen"), strength=0):
        race("BaLEEN", {**runners, "a new list of 100": adapted}, spoken)


if __name__ == "__main__":
    {"train": train, "table": table, "time": time}[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:])
