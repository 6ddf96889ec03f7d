"""Processor time on one thread, with the systems of a table taking turns on each utterance.

python -m benchmarks.speed DATA lists|calls|whisper|start
"""

import itertools
import random
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import earmark
from benchmarks.data import Utterance, utterances
from benchmarks.memory import PeakMemory
from benchmarks.outputs import WAV2VEC2, WHISPER, ctc_model
from benchmarks.small_models import ESPNET, HYBRID
from benchmarks.systems import ctc
from benchmarks.systems.whisper import faster_whisper, transformers_whisper
from earmark.audio import read_audio
from earmark.evaluation.repeats import encoding_once
from earmark.integration.quiet import quiet
from earmark.search.lexicon.index import Index

STEP = 10  # every tenth utterance of test-other


def seconds(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def race(title: str, runners: dict[str, Callable[[Any, Any], Any]], spoken: Sequence[Utterance]) -> None:
    totals = dict.fromkeys(runners, 0.0)
    for number, utterance in enumerate([spoken[0], *spoken]):  # the first round only warms up
        samples = read_audio(utterance.audio)[: 30 * 16000]
        for name in random.sample(list(runners), len(runners)):
            totals[name] += seconds(partial(runners[name], samples, utterance.phrases)) * bool(number)
    first = next(iter(totals.values()))
    cells = [f"{name} {1000 * total / len(spoken):.0f} ms ({total / first:.3f})" for name, total in totals.items()]
    print(f"RESULT {title}: {', '.join(cells)}", file=sys.__stdout__, flush=True)


def lists(data: Path) -> None:
    """The million is the 100k list and blends of its words."""
    spoken = utterances(data, "test-other", "100k")
    words, draw = spoken[0].phrases.texts, random.Random(0)
    blends = (a[: len(a) // 2 + 1] + b[len(b) // 2 :] for a, b in (draw.sample(words, 2) for _ in itertools.count()))
    million = dict.fromkeys(words)
    while len(million) < 1_000_000:
        million[next(blends)] = None
    inputs = [ctc_model().log_probs(utterance) for utterance in spoken[::3]]
    ctc.earmark_ctc(inputs[0], words[:1000])
    for texts in (words, list(million)):
        with PeakMemory() as memory:
            start, phrases = time.process_time(), earmark.PhraseList(texts)
            Index.of(phrases, "en")
            compiled = time.process_time() - start
            ctc.earmark_ctc(inputs[0], phrases)
            search = sum(seconds(partial(ctc.earmark_ctc, log_probs, phrases)) for log_probs in inputs) / len(inputs)
        line = f"compiled in {compiled:.3f} s, {memory.megabytes:.0f} MB, searched in {1000 * search:.1f} ms"
        print(f"RESULT {len(texts)} phrases: {line}", file=sys.__stdout__)
    for name, build in {
        "boosting": partial(ctc.boosting_tree, words, ctc.letters()),
        "spotter": partial(ctc.context_graph, words),
    }.items():
        print(f"RESULT NeMo's {name}, {len(words)} phrases: compiled in {seconds(build):.1f} s", file=sys.__stdout__)


def calls(data: Path) -> None:
    """A new list of 1,000 for each call. The encoder is timed once and then reused, which keeps its noise out."""
    spoken = utterances(data, "test-other", "n1000")[::STEP]
    for name in (WAV2VEC2, WHISPER, *(str(path) for path in (HYBRID, ESPNET) if path.exists())):
        recognizer = earmark.load(name)
        backend, interfaces = recognizer.backend, {"earmark.load": recognizer.transcribe}
        if hasattr(backend, "model"):
            interfaces["NeMo"] = lambda samples, phrases, model=backend.model: model.transcribe(
                [samples], phrases=phrases, verbose=False
            )
        else:
            interfaces["ESPnet"] = lambda samples, phrases, call=backend.speech2text: call(samples, phrases=phrases)
        recognizer.transcribe(spoken[0].audio, spoken[0].phrases)
        totals = {interface: [0.0, 0.0] for interface in interfaces}
        with encoding_once(recognizer):
            for utterance in spoken:
                samples = read_audio(utterance.audio)[: 30 * 16000]
                first, again = (seconds(partial(recognizer.transcribe, samples)) for _ in range(2))
                for interface, call in interfaces.items():
                    for i, phrases in enumerate([[], utterance.phrases]):
                        totals[interface][i] += first - again + seconds(partial(call, samples, phrases))
        for interface, (plain, listed) in totals.items():
            line = f"{1000 * plain / len(spoken):.0f} ms with no list, {100 * (listed / plain - 1):+.1f}% with one"
            print(f"RESULT {name} through {interface}: {line}", file=sys.__stdout__, flush=True)


def whisper(data: Path) -> None:
    from transformers import AutoFeatureExtractor

    faster = faster_whisper(WHISPER)
    model, features = transformers_whisper(WHISPER)[0], AutoFeatureExtractor.from_pretrained(WHISPER)
    runners = {
        "earmark, list of 100": earmark.load(WHISPER).transcribe,
        "transformers": lambda wave, _: model.generate(
            **features(wave, sampling_rate=16000, return_tensors="pt"), num_beams=5
        ),
        "faster-whisper": lambda wave, _: list(faster.transcribe(wave, temperature=0, without_timestamps=True)[0]),
    }
    race("Whisper at beam 5", runners, utterances(data, "test-other", "n100")[::STEP])


def start(_: Path) -> None:
    command = [str(Path(sys.executable).with_name("earmark"))]
    transcribe = [*command, "transcribe", "examples/call.flac", "--phrases", "examples/terms.txt", "--model"]
    commands = {
        "earmark --help": [*command, "--help"],
        "importing NeMo": [sys.executable, "-c", "import nemo.collections.asr.models"],
        "a whole wav2vec2 command": [*transcribe, WAV2VEC2],
        "importing ESPnet": [sys.executable, "-c", "import espnet2.bin.asr_inference"],
        "a whole Whisper command": [*transcribe, WHISPER],
    }
    for name, arguments in commands.items():
        begun = time.perf_counter()
        subprocess.run(arguments, capture_output=True, check=True)
        print(f"RESULT {name}: {time.perf_counter() - begun:.1f} s", file=sys.__stdout__)


if __name__ == "__main__":
    with quiet():
        for part in sys.argv[2:]:
            {"lists": lists, "calls": calls, "whisper": whisper, "start": start}[part](Path(sys.argv[1]))
