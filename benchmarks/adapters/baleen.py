"""BaLEEN's variants on the small Conformer's CTC head: the corpus's test articles, two controls, talks and traps.

python -m benchmarks.adapters.baleen DATA train|table [VARIANT ...]
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import earmark
from benchmarks.caching import RESULTS, keyed, stamps
from benchmarks.data import Utterance, fingerprint, tallies, utterances
from benchmarks.small_models import HYBRID
from earmark.evaluation.intervals import interval
from earmark.evaluation.metrics import Tally, fixed_and_broken
from earmark.integration.quiet import quiet
from earmark.io.storage import write_whole
from earmark_nemo.frozen import keep_frozen

CORPUS, FROZEN = Path("exp/corpus"), Path("exp/frozen")
VARIANTS = {
    "baleen": [],
    "baleen-late": ["adapter.layers=[2]"],
    "baleen-no-negatives": ["adapter.hard_negatives=0"],
    "logit-attention": ["method=logit-attention"],
}


def train(data: Path, names: list[str]) -> None:
    for name in names:
        command = [sys.executable, "recipes/nemo/train.py", "recipes/nemo/small.yaml", f"name={name}"]
        subprocess.run([*command, *VARIANTS[name]], check=True, env={**os.environ, "DATA": str(data)})


def test_sets(data: Path) -> dict[str, list[Utterance]]:
    own = utterances(CORPUS, "test", "keywords")
    articles = [json.loads(line)["article"] for line in (CORPUS / "test.jsonl").read_text("utf-8").splitlines()]
    draw, swapped = random.Random(0), []
    for utterance, article in zip(own, articles, strict=True):
        others = [each for each, its in zip(own, articles, strict=True) if its != article]
        swapped.append(utterance._replace(phrases=draw.choice(others).keywords))
    return {
        "own keywords": own,
        "another article's": swapped,
        "real speech, own keywords": utterances(data, "test-other", "keywords"),
        "real speech, 100 distractors": utterances(data, "test-other", "n100"),
        "traps": utterances(data.parent / "traps", "traps", "phrases"),
        "talks": utterances(data.parent / "talks", "test", "terms"),
    }


def rows_of(adapter: str | None, spoken: list[Utterance]) -> list[dict[str, str]]:
    weights = stamps([HYBRID, *Path(f"exp/{adapter}/adapter").glob("*")])
    path = keyed(RESULTS / "baleen", weights, fingerprint(spoken)) / f"{adapter}.jsonl"
    if not path.exists():
        recognizer = earmark.load(HYBRID, adapter=adapter and f"exp/{adapter}/adapter")
        with quiet():
            recognizer.backend.model.change_decoding_strategy(decoder_type="ctc")
            keep_frozen(recognizer.backend.model, FROZEN)
            waves, lists = [each.samples() for each in spoken], [each.phrases for each in spoken]
            pairs = zip(spoken, recognizer.transcribe(waves, phrases_per_audio=lists), strict=True)
        rows = ({"id": each.id, "pred_text": written.text, "draft_text": written.draft} for each, written in pairs)
        write_whole(path, "".join(json.dumps(row) + "\n" for row in rows))
    return [json.loads(line) for line in path.read_text().splitlines()]


def summary(counts: list[Tally], plain: list[Tally]) -> str:
    """Each rate has the 95% interval of its difference from `plain`."""
    figures = Tally.sum(counts).figures()
    cells = [
        "{} {:.1f} ({:+.1f} to {:+.1f})".format(rate.upper(), figures[rate], *interval(counts, rate, plain))
        for rate in ("kmr", "wer")
        if figures[rate] is not None
    ]
    return ", ".join([*cells, "{fixed} fixed, {broken} broken".format(**fixed_and_broken(counts, plain))])


def table(data: Path, names: list[str]) -> None:
    alone = {}
    for set_name, spoken in test_sets(data).items():
        for adapter in (None, *names):
            rows = rows_of(adapter, spoken)
            drafts, texts = (tallies(spoken, [row[key] for row in rows]) for key in ("draft_text", "pred_text"))
            alone[set_name, adapter] = drafts
            for label, counts in (("alone", drafts), ("with the search", texts)):
                print(f"RESULT {set_name}, {adapter}, {label}: {summary(counts, alone[set_name, None])}", flush=True)
            if adapter and set_name == "another article's":
                print(
                    f"RESULT {adapter}, own keywords against those: {summary(alone['own keywords', adapter], drafts)}"
                )


if __name__ == "__main__":
    {"train": train, "table": table}[sys.argv[2]](Path(sys.argv[1]), sys.argv[3:] or list(VARIANTS))
