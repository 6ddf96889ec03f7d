"""Keyword miss rate on synthesized sentences with terms that are not written as they sound, all in one list."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import earmark
from benchmarks.caching import CACHE, keyed
from benchmarks.data import Utterance, tallies
from benchmarks.outputs import WAV2VEC2, WHISPER
from benchmarks.page import markdown
from earmark.audio import write_audio
from earmark.corpus.speech import SAMPLE_RATE, Voice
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
    spoken = [_spoken(number, term) for number, term in enumerate(terms.texts)]
    rows = (row for model in (WAV2VEC2, WHISPER) for row in _rows(model, spoken, terms))
    return markdown(["Model", "List", "Terms missed (%)", "U-WER", "False accepts"], rows)


def _spoken(number: int, term: str) -> Utterance:
    text, path = SENTENCES[number % len(SENTENCES)].format(term), keyed(CACHE / "terms") / f"{number}.flac"
    if not path.exists():
        write_audio(path, _voice(VOICES[number % len(VOICES)]).speak(text), SAMPLE_RATE)
    return Utterance(str(number), path, text, [term], [])


def _rows(model: str, spoken: list[Utterance], terms: earmark.PhraseList) -> Iterator[list[str]]:
    transcripts = earmark.load(model, terms).transcribe([each.audio for each in spoken])
    listed = [each._replace(phrases=terms) for each in spoken]
    for label, field in (("None", "draft"), ("All the terms", "text")):
        figures = Tally.sum(tallies(listed, [getattr(each, field) for each in transcripts])).figures()
        cells = (f"{figures['kmr']:.1f}", f"{figures['uwer']:.1f}", figures["false_accepts"])
        yield [model.partition("/")[2], label, *cells]


_voice = cache(Voice)
