"""Processor time on one thread, with the systems of a table taking turns."""

import itertools
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import torch

import earmark
from benchmarks.clock import seconds, timed
from benchmarks.data import Utterance, tallies, utterances
from benchmarks.memory import PeakMemory
from benchmarks.outputs import WAV2VEC2, WHISPER, ctc_model
from benchmarks.page import MEASURED, markdown
from benchmarks.pieces import PieceModel
from benchmarks.systems import ctc
from benchmarks.systems.whisper import faster_whisper
from earmark.audio import read_audio
from earmark.evaluation.metrics import Tally
from earmark.evaluation.repeats import encoding_once
from earmark.integration.backend import GPU_BATCH
from earmark.integration.hub import cpu_multiplies
from earmark.search.biaser import Biaser, correct
from earmark.search.correction.draft import Draft
from earmark.search.evidence.alignment import path_tokens
from earmark.search.evidence.ctc import CtcEvidence
from earmark.search.evidence.frames import HostFrames
from earmark.search.lexicon.index import Index

STEP, WHISPER_STEP = 10, 5  # of test-other, every tenth utterance and every fifth
TURN = 30  # utterances that a system transcribes before the next takes over

Row = tuple[str, str]  # what, and its measure
Runner = Callable[[Sequence[Utterance]], list[str]]


def compiling_table(data: Path) -> str:
    return markdown(MEASURED, [*lists(data), *catalog(data), *host(data)])


def interfaces_table(data: Path) -> str:
    return markdown(MEASURED, [*calls(data), *start()])


def lists(data: Path) -> Iterator[Row]:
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
        line = f"compiled in {compiled:.2f} s and {memory.megabytes:.0f} MB; {1000 * search:.1f} ms an utterance"
        yield f"{len(texts):,} words", line
    for name, build in {
        "phrase boosting": partial(ctc.boosting_tree, words, ctc.letters()),
        "word spotter": partial(ctc.context_graph, words),
    }.items():
        yield f"{len(words):,} words in NeMo's {name}", f"compiled in {seconds(build):.1f} s"


def catalog(data: Path) -> Iterator[Row]:
    """100,000 entries with codes and numbers, and a call that adds one phrase to them."""
    spoken, draw = utterances(data, "test-other", "100k"), random.Random(0)
    codes = (f"{draw.choice(['XR', 'AB', 'KT'])}-{draw.randrange(1000, 10_000)}" for _ in itertools.count())
    texts = [f"{name.title()} {next(codes)} {draw.choice([5, 50, 250])} mg" for name in spoken[0].phrases.texts]
    log_probs = ctc_model().log_probs(spoken[0])
    ctc.earmark_ctc(log_probs, texts[:100])
    with PeakMemory() as memory:
        start, phrases = time.process_time(), earmark.PhraseList(texts)
        ctc.earmark_ctc(log_probs, phrases)
        compiled = time.process_time() - start
    alone = seconds(lambda: ctc.earmark_ctc(log_probs, phrases))
    ctc.earmark_ctc(log_probs, phrases + "Oslo")
    added = seconds(lambda: ctc.earmark_ctc(log_probs, phrases + "Lima"))
    entries = f'{len(texts):,} entries like "Name XR-4821 250 mg"'
    yield entries, f"compiled in {compiled:.1f} s and {memory.megabytes:.0f} MB; {1000 * alone:.1f} ms an utterance"
    yield "The same, in a call that adds a phrase", f"{1000 * added:.1f} ms"


def host(data: Path) -> Iterator[Row]:
    """What a batch from a CTC model with 1,024 pieces costs the host, with one list of 1,000 for all utterances."""
    model, spoken = PieceModel(data), utterances(data, "test-other", "n1000")
    keywords = sorted({keyword for utterance in spoken for keyword in utterance.keywords})
    phrases = earmark.PhraseList([*dict.fromkeys(keywords + spoken[0].phrases)][:1000])
    biaser, outputs = Biaser(phrases, model.vocabulary, earmark.Options()), [*map(model.log_probs, spoken)]
    total = 0.0
    for start in [*range(0, len(outputs), GPU_BATCH)] * 2:  # the first round only warms up
        batch = outputs[start : start + GPU_BATCH]
        frames = HostFrames(torch.cat(batch), [*map(len, batch)])  # this much is the device's work
        drafted = [path_tokens(each.argmax(1).numpy(), model.blank) for each in batch]
        begun, evidence = time.process_time(), CtcEvidence(lambda frames=frames: frames, model.blank)
        drafts = [Draft.of(tokens, model.vocabulary, [evidence], row) for row, tokens in enumerate(drafted)]
        for correction in correct(drafts, [biaser] * len(drafts)):
            correction.transcript()
        total = total * bool(start) + time.process_time() - begun
    lasting = sum(len(each.samples()) for each in spoken) / 16000
    yield "The host's share of 10 s of speech in a batch", f"{10_000 * total / lasting:.1f} ms"


def calls(data: Path) -> Iterator[Row]:
    """A new list of 1,000 for each call. The encoder is timed once and then reused, which keeps its noise out."""
    spoken = utterances(data, "test-other", "n1000")[::STEP]
    for name in (WAV2VEC2, WHISPER):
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
                        totals[interface][i] += first - again + timed(partial(call, samples, phrases))[1]
        for interface, (plain, listed) in totals.items():
            line = f"{1000 * plain / len(spoken):.0f} ms with no list, {100 * (listed / plain - 1):+.1f}% with one"
            yield f"{name.rpartition('/')[2]} through {interface}", line


def whisper_table(data: Path) -> str:
    """A manifest at beam 5. faster-whisper has its fastest settings: no timestamps, and no second try."""

    def ours(lists: str, dtype: str | None = None) -> Runner:
        recognizer, own = (
            earmark.load(WHISPER, dtype=dtype),
            {each.id: each.phrases for each in utterances(data, "test-other", lists)},
        )
        return lambda part: [
            *map(
                str,
                recognizer.transcribe([each.audio for each in part], phrases_per_audio=[own[each.id] for each in part]),
            )
        ]

    def theirs(precision: str) -> Runner:
        transcribe = partial(faster_whisper(WHISPER, precision).transcribe, temperature=0, without_timestamps=True)
        return lambda part: ["".join(segment.text for segment in transcribe(each.samples())[0]) for each in part]

    runners = {f"faster-whisper, {precision}": theirs(precision) for precision in ("float32", "int8")}
    labels = {"none": "no list", "n100": "100 distractors", "n1000": "1,000 distractors"}
    runners |= {f"earmark, float32, {label}": ours(lists) for lists, label in labels.items()}
    if cpu_multiplies(torch.bfloat16):
        runners["earmark, bfloat16, 100 distractors"] = ours("n100", "bfloat16")
    spoken = utterances(data, "test-other")[::WHISPER_STEP]
    totals, texts = dict.fromkeys(runners, 0.0), {name: [] for name in runners}
    for run in runners.values():
        run(spoken[:1])
    for first in range(0, len(spoken), TURN):
        for name in random.sample(list(runners), len(runners)):
            begun = time.process_time()
            texts[name] += runners[name](spoken[first : first + TURN])
            totals[name] += time.process_time() - begun
    rows = (
        [name, f"{1000 * total / len(spoken):.0f}", f"{Tally.sum(tallies(spoken, texts[name])).figures()['wer']:.2f}"]
        for name, total in totals.items()
    )
    return markdown(["System", "ms an utterance", "WER"], rows)


def start() -> Iterator[Row]:
    command = [str(Path(sys.executable).with_name("earmark"))]
    transcribe = [*command, "transcribe", "examples/call.flac", "--phrases", "examples/terms.txt", "--model"]
    commands = {
        "`earmark --help`": [*command, "--help"],
        "Importing NeMo": [sys.executable, "-c", "import nemo.collections.asr.models"],
        "A whole command on wav2vec2, for one sentence": [*transcribe, WAV2VEC2],
        "Importing ESPnet": [sys.executable, "-c", "import espnet2.bin.asr_inference"],
        "A whole command on Whisper": [*transcribe, WHISPER],
    }
    for name, arguments in commands.items():
        begun = time.perf_counter()
        subprocess.run(arguments, capture_output=True, check=True)
        yield name, f"{time.perf_counter() - begun:.1f} s"
