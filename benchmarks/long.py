"""Test utterances apart and joined into one recording, with one list for all: errors, time and memory."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import earmark
from benchmarks.caching import CACHE, keyed
from benchmarks.data import Utterance, utterances
from benchmarks.memory import PeakMemory
from benchmarks.outputs import WAV2VEC2, WHISPER
from benchmarks.page import markdown, rates
from earmark.audio import write_audio
from earmark.evaluation.metrics import tally

STEP, SHORT = 3, 10  # every third utterance, and the first few of those


def table(data: Path) -> str:
    spoken = utterances(data, "test-other")[::STEP]
    rows = (row for model in (WAV2VEC2, WHISPER) for row in _rows(model, spoken))
    return markdown(["Model", "Audio", "Errors", "Seconds taken", "MB added"], rows)


def _rows(model: str, spoken: list[Utterance]) -> Iterator[list[str]]:
    keywords = sorted({keyword for each in spoken for keyword in each.keywords})
    recognizer = earmark.load(model, keywords)
    recognizer.transcribe(spoken[0].audio)
    for part, is_joined in ((spoken, False), (spoken[:SHORT], True), (spoken, True)):
        wave = np.concatenate([each.samples() for each in part])
        files = [_written(wave)] if is_joined else [each.audio for each in part]
        with PeakMemory() as memory:
            start = time.process_time()
            transcripts = recognizer.transcribe(files)
            seconds = time.process_time() - start
        counts = tally(" ".join(each.text for each in part), " ".join(map(str, transcripts)), keywords)
        audio = f"{len(part)} utterances {'joined' if is_joined else 'apart'}, {len(wave) / 16000:.0f} s"
        yield [model.partition("/")[2], audio, rates(counts.figures()), f"{seconds:.0f}", f"{memory.megabytes:.0f}"]


def _written(wave: np.ndarray) -> Path:
    write_audio(path := keyed(CACHE / "joined") / "joined.flac", wave, 16000)
    return path
