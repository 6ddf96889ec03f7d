"""Whisper's drafts of real talks beside those of its reference implementations, and earmark with the talks' glossary.

python -m benchmarks.talks TALKS [--subsets test test.whole]
"""

import argparse
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from transformers import AutoProcessor

import earmark
from benchmarks.caching import RESULTS, keyed
from benchmarks.data import Utterance, fingerprint, tallies, utterances
from benchmarks.outputs import WAV2VEC2, WHISPER_SAMPLES
from benchmarks.systems.whisper import faster_whisper, transformers_whisper
from earmark.evaluation.metrics import Tally
from earmark.integration.quiet import quiet
from earmark.io.storage import write_whole

WHISPER, BEAM = "openai/whisper-base", 5
# As transformers' documentation has them for long recordings.
LONG_FORM = {
    "return_timestamps": True,
    "temperature": (0.0, 0.2, 0.4, 0.6, 0.8, 1.0),
    "compression_ratio_threshold": 1.35,
    "logprob_threshold": -1.0,
    "no_speech_threshold": 0.6,
    "condition_on_prev_tokens": False,
}

Transcriber = Callable[[np.ndarray], dict[str, str]]  # a text for each row of the table that a system fills


def with_transformers(_: Path) -> Transcriber:
    processor, model = AutoProcessor.from_pretrained(WHISPER), transformers_whisper(WHISPER)[0]

    def transcribe(samples: np.ndarray) -> dict[str, str]:
        is_long = len(samples) > WHISPER_SAMPLES
        whole = {"truncation": False, "padding": "longest", "return_attention_mask": True} if is_long else {}
        features = processor(samples, sampling_rate=16000, return_tensors="pt", **whole)
        torch.manual_seed(0)
        tokens = model.generate(**features, num_beams=BEAM, language="en", **(LONG_FORM if is_long else {}))
        return {"no list": processor.decode(tokens[0], skip_special_tokens=True)}

    return transcribe


def with_faster_whisper(_: Path) -> Transcriber:
    model = faster_whisper(WHISPER)

    def transcribe(samples: np.ndarray) -> dict[str, str]:
        segments, _ = model.transcribe(samples, "en", beam_size=BEAM)
        return {"no list": "".join(segment.text for segment in segments)}

    return transcribe


def with_earmark(model: str, talks: Path) -> Transcriber:
    recognizer = earmark.load(model, talks / "terms.txt", language="en")

    def transcribe(samples: np.ndarray) -> dict[str, str]:
        transcript = recognizer.transcribe(samples)
        return {"no list": transcript.draft, "terms.txt": transcript.text}

    return transcribe


SYSTEMS: dict[str, Callable[[Path], Transcriber]] = {
    "transformers": with_transformers,
    "faster-whisper": with_faster_whisper,
    "earmark, whisper-base": lambda talks: with_earmark(WHISPER, talks),
    "earmark, wav2vec2": lambda talks: with_earmark(WAV2VEC2, talks),
}


def texts_of(system: str, talks: Path, spoken: list[Utterance]) -> list[dict[str, str]]:
    """Each row is kept as it is done, so a run resumes."""
    folder = keyed(RESULTS / "talks", system, fingerprint(spoken), (talks / "terms.txt").read_text("utf-8"))
    load = cache(SYSTEMS[system])
    for number, utterance in enumerate(spoken):
        if not (folder / f"{number}.json").exists():
            write_whole(folder / f"{number}.json", json.dumps(load(talks)(utterance.samples())))
    return [json.loads((folder / f"{number}.json").read_text()) for number in range(len(spoken))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("talks", type=Path)
    parser.add_argument("--subsets", nargs="+", default=["test", "test.whole"])
    arguments = parser.parse_args()
    for subset in arguments.subsets:
        spoken = utterances(arguments.talks, subset)
        for system in SYSTEMS:
            with quiet():
                texts = texts_of(system, arguments.talks, spoken)
            for listed in texts[0]:
                figures = Tally.sum(tallies(spoken, [each[listed] for each in texts])).figures()
                print(subset, system, listed, "{wer:.2f} / {uwer:.2f} / {bwer:.2f}".format(**figures), flush=True)
