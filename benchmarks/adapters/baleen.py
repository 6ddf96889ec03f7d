"""BaLEEN on the small CTC Conformer: the corpus's test articles, two controls, talks and traps."""

import json
import random
from pathlib import Path

import earmark
from benchmarks.caching import RESULTS, keyed, stamps
from benchmarks.data import Utterance, fingerprint, tallies, utterances
from benchmarks.page import changes, markdown
from benchmarks.small_models import CTC
from earmark.evaluation.intervals import interval
from earmark.evaluation.metrics import Tally
from earmark.integration.quiet import quiet
from earmark.io.storage import write_whole
from earmark_nemo.frozen import keep_frozen

CORPUS, FROZEN = Path("exp/corpus"), Path("exp/frozen")
ADAPTER = "baleen"  # its folder under exp


def test_sets(data: Path) -> dict[str, list[Utterance]]:
    own = utterances(CORPUS, "test", "keywords")
    articles = [json.loads(line)["article"] for line in (CORPUS / "test.jsonl").read_text("utf-8").splitlines()]
    draw, swapped = random.Random(0), []
    for utterance, article in zip(own, articles, strict=True):
        others = [each for each, its in zip(own, articles, strict=True) if its != article]
        swapped.append(utterance._replace(phrases=draw.choice(others).keywords))
    return {
        "Test articles, own keywords": own,
        "The same, another article's": swapped,
        "LibriSpeech, own keywords": utterances(data, "test-other", "keywords"),
        "LibriSpeech, 100 distractors": utterances(data, "test-other", "n100"),
        "Talks": utterances(data.parent / "talks", "test", "terms"),
        "Traps": utterances(data.parent / "traps", "traps", "phrases"),
    }


def rows_of(adapter: str | None, spoken: list[Utterance]) -> list[dict[str, str]]:
    weights = stamps([CTC, *Path(f"exp/{adapter}/adapter").glob("*")])
    path = keyed(RESULTS / "baleen", weights, fingerprint(spoken)) / f"{adapter}.jsonl"
    if not path.exists():
        recognizer = earmark.load(CTC, adapter=adapter and f"exp/{adapter}/adapter")
        with quiet():
            keep_frozen(recognizer.backend.model, FROZEN)
            waves, lists = [each.samples() for each in spoken], [each.phrases for each in spoken]
            pairs = zip(spoken, recognizer.transcribe(waves, phrases_per_audio=lists), strict=True)
        rows = ({"id": each.id, "pred_text": written.text, "draft_text": written.draft} for each, written in pairs)
        write_whole(path, "".join(json.dumps(row) + "\n" for row in rows))
    return [json.loads(line) for line in path.read_text().splitlines()]


def summary(counts: list[Tally], plain: list[Tally], with_intervals: bool = False) -> str:
    """KMR and WER, and the words fixed and broken. An interval is that of the difference from `plain`."""
    figures = Tally.sum(counts).figures()

    def cell(rate: str) -> str:
        gap = " ({:+.1f} to {:+.1f})".format(*interval(counts, rate, plain)) if with_intervals else ""
        return "-" if figures[rate] is None else f"{figures[rate]:.1f}{gap}"

    return f"{cell('kmr')} / {cell('wer')}" + ("" if counts is plain else f"; {changes(counts, plain, None)}")


def table(data: Path) -> str:
    def row(label: str, spoken: list[Utterance]) -> list[str]:
        (plain, search), (alone, both) = (
            [tallies(spoken, [row[key] for row in rows_of(adapter, spoken)]) for key in ("draft_text", "pred_text")]
            for adapter in (None, ADAPTER)
        )
        return [label, summary(plain, plain), summary(alone, plain, True), summary(search, plain), summary(both, plain)]

    header = ["Speech and list", "No list", "BaLEEN", "The search", "Both"]
    return markdown(header, (row(*each) for each in test_sets(data).items()))
