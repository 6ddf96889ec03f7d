"""Keyword miss rate on synthesized sentences with terms that are not written as they sound, all in one list."""

from pathlib import Path

import earmark
from benchmarks.caching import CACHE, keyed
from benchmarks.outputs import WAV2VEC2, WHISPER
from earmark.audio import write_audio
from earmark.corpus.speech import SAMPLE_RATE, Voice
from earmark.evaluation.metrics import PhraseSet, Tally, tally
from earmark.evaluation.repeats import encoding_once

VOICES = ["en_US-ljspeech-medium", "en_US-john-medium", "en_US-kristin-medium"]
SENTENCES = [
    "We talked about {} at lunch.",
    "Her report on {} is ready.",
    "I read about {} this morning.",
    "Is {} on the list?",
]

if __name__ == "__main__":
    terms, voices = earmark.PhraseList(Path(__file__).with_name("terms.txt")), [Voice(name) for name in VOICES]
    spoken = [
        (SENTENCES[i % len(SENTENCES)].format(term), term, keyed(CACHE / "terms") / f"{i}.flac")
        for i, term in enumerate(terms.texts)
    ]
    for i, (text, _, path) in enumerate(spoken):
        if not path.exists():
            write_audio(path, voices[i % len(voices)].speak(text), SAMPLE_RATE)
    for model in (WAV2VEC2, WHISPER):
        recognizer, listed = earmark.load(model), [PhraseSet(terms.texts)]
        with encoding_once(recognizer):
            pairs = [[recognizer.transcribe(path, phrases).text for phrases in (None, terms)] for *_, path in spoken]
        for name, texts in zip(["no list", "list"], zip(*pairs, strict=True), strict=True):
            total = Tally.sum(
                tally(text, heard, [term], listed) for (text, term, _), heard in zip(spoken, texts, strict=True)
            )
            print(
                "{} {}: KMR {kmr:.1f} of {keywords}, U-WER {uwer:.1f}, {false_accepts} false accepts".format(
                    model, name, **total.figures()
                )
            )
        print(
            "Missed:",
            [(term, heard) for (_, term, _), (_, heard) in zip(spoken, pairs, strict=True) if term not in heard],
        )
