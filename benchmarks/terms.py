"""Keyword miss rate on synthesized sentences with terms that are not written as they sound, all in one list."""

from collections.abc import Iterator
from pathlib import Path

import earmark
from benchmarks.data import Utterance, tallies
from benchmarks.outputs import WAV2VEC2, WHISPER
from benchmarks.page import markdown
from benchmarks.synthesis import synthesized
from earmark.evaluation.metrics import Tally

VOICES = ["en_US-ljspeech-medium", "en_US-john-medium", "en_US-kristin-medium"]
SENTENCES = [
    "We talked about {} at lunch.",
    "Her report on {} is ready.",
    "I read about {} this morning.",
    "Is {} on the list?",
]


def table(_: Path) -> str:
    terms = earmark.PhraseList(Path(__file__).with_name("terms.txt"))
    texts = [SENTENCES[number % len(SENTENCES)].format(term) for number, term in enumerate(terms.texts)]
    recordings = zip(synthesized(texts, VOICES), texts, terms.texts, strict=True)
    spoken = [Utterance(path.stem, path, text, [term], terms) for path, text, term in recordings]
    rows = (row for model in (WAV2VEC2, WHISPER) for row in _rows(model, spoken, terms))
    return markdown(["Model", "List", "Terms missed (%)", "U-WER", "False accepts"], rows)


def _rows(model: str, spoken: list[Utterance], terms: earmark.PhraseList) -> Iterator[list[str]]:
    transcripts = earmark.load(model, terms).transcribe([each.audio for each in spoken])
    for label, field in (("None", "draft"), ("All the terms", "text")):
        figures = Tally.sum(tallies(spoken, [getattr(each, field) for each in transcripts])).figures()
        cells = (f"{figures['kmr']:.1f}", f"{figures['uwer']:.1f}", figures["false_accepts"])
        yield [model.partition("/")[2], label, *cells]
