"""Whisper's drafts of real talks beside its reference implementations', and earmark with right and wrong lists."""

import json
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import AutoProcessor

import earmark
from benchmarks.caching import RESULTS, keyed, stamps
from benchmarks.data import Utterance, fingerprint, tallies, utterances
from benchmarks.outputs import WAV2VEC2, WHISPER_SAMPLES
from benchmarks.page import markdown, rates_of
from benchmarks.systems.whisper import faster_whisper, transformers_whisper
from earmark import PhraseList
from earmark.evaluation.metrics import Tally, fixed_and_broken, wrong_words
from earmark.evaluation.words import split_words
from earmark.io.storage import write_whole

WHISPER, BEAM = "openai/whisper-base", 5
LISTS = ["terms", "five", "unrelated"]
SUBSETS = {"test.whole": "whole talks", "test": "clips"}
OURS = ["whisper-base", "wav2vec2"]
SURE = 0.9  # the confidence from which an edit counts as sure
# As transformers' documentation has them for long recordings.
LONG_FORM = {
    "return_timestamps": True,
    "temperature": (0.0, 0.2, 0.4, 0.6, 0.8, 1.0),
    "compression_ratio_threshold": 1.35,
    "logprob_threshold": -1.0,
    "no_speech_threshold": 0.6,
    "condition_on_prev_tokens": False,
}

Written = tuple[str, list[tuple[int, int, float]]]  # a text, and the span and confidence of each edit
Transcriber = Callable[[Utterance], dict[str, Written]]  # by the list


def with_transformers(_: Path) -> Transcriber:
    processor, model = AutoProcessor.from_pretrained(WHISPER), transformers_whisper(WHISPER)[0]

    def transcribe(utterance: Utterance) -> dict[str, Written]:
        samples = utterance.samples()
        is_long = len(samples) > WHISPER_SAMPLES
        whole = {"truncation": False, "padding": "longest", "return_attention_mask": True} if is_long else {}
        features = processor(samples, sampling_rate=16000, return_tensors="pt", **whole)
        torch.manual_seed(0)
        tokens = model.generate(**features, num_beams=BEAM, language="en", **(LONG_FORM if is_long else {}))
        return {"no list": (processor.decode(tokens[0], skip_special_tokens=True), [])}

    return transcribe


def with_faster_whisper(_: Path) -> Transcriber:
    model = faster_whisper(WHISPER)

    def transcribe(utterance: Utterance) -> dict[str, Written]:
        segments, _ = model.transcribe(utterance.samples(), "en", beam_size=BEAM)
        return {"no list": ("".join(segment.text for segment in segments), [])}

    return transcribe


def with_earmark(model: str, talks: Path) -> Transcriber:
    recognizer = earmark.load(model)
    lists = {"no list": PhraseList(), **{name: PhraseList(talks / f"{name}.txt") for name in LISTS}}

    def written(transcript: earmark.Transcript) -> Written:
        edits = (match for match in transcript.matches if split_words(match.text) != split_words(match.replaced))
        return transcript.text, [(*match.span, match.confidence) for match in edits]

    def transcribe(utterance: Utterance) -> dict[str, Written]:
        drafts = list(recognizer.drafts(utterance.audio, lists["terms"], *utterance.span))
        return {name: written(recognizer.write(drafts, phrases)) for name, phrases in lists.items()}

    return transcribe


SYSTEMS: dict[str, Callable[[Path], Transcriber]] = {
    "transformers": with_transformers,
    "faster-whisper": with_faster_whisper,
    "whisper-base": lambda talks: with_earmark(WHISPER, talks),
    "wav2vec2": lambda talks: with_earmark(WAV2VEC2, talks),
}


def texts_of(system: str, talks: Path, spoken: list[Utterance]) -> list[dict[str, Written]]:
    """Each row is kept as it is done, so a run resumes."""
    folder = keyed(RESULTS / "talks", system, fingerprint(spoken), stamps(talks / f"{name}.txt" for name in LISTS))
    load = cache(SYSTEMS[system])
    for number, utterance in enumerate(spoken):
        if not (folder / f"{number}.json").exists():
            write_whole(folder / f"{number}.json", json.dumps(load(talks)(utterance)))
    return [json.loads((folder / f"{number}.json").read_text()) for number in range(len(spoken))]


def judged_edits(said: str, written: Written) -> Iterator[tuple[float, bool]]:
    """The confidence of each edit, and whether the reference has all its words there."""
    text, edits = written
    _, wrong, _ = wrong_words(tuple(split_words(said)), tuple(split_words(text)))
    for start, end, confidence in edits:
        yield confidence, wrong.isdisjoint(range(len(split_words(text[:start])), len(split_words(text[:end]))))


class Measured(NamedTuple):
    counts: list[Tally]
    edits: list[tuple[float, bool]]

    def right_edits(self, least: float = 0.0) -> str:
        counted = [is_right for confidence, is_right in self.edits if confidence >= least]
        return f"{sum(counted)} of {len(counted)}"


def measure(data: Path, system: str, subset: str, listed: str = "no list") -> Measured:
    spoken = utterances(talks := data.parent / "talks", subset)
    written = [each[listed] for each in texts_of(system, talks, spoken)]
    edits = [edit for each, own in zip(spoken, written, strict=True) for edit in judged_edits(each.text, own)]
    return Measured(tallies(spoken, [text for text, _ in written]), edits)


def drafts_table(data: Path) -> str:
    def wer(system: str, subset: str) -> str:
        return f"{Tally.sum(measure(data, system, subset).counts).figures()['wer']:.2f}"

    labels = {"whisper-base": "earmark", "faster-whisper": "faster-whisper", "transformers": "transformers"}
    rows = ([label, *(wer(system, subset) for subset in SUBSETS)] for system, label in labels.items())
    return markdown(["Implementation", "Whole talks", "Clips"], rows)


def glossary_table(data: Path) -> str:
    def row(system: str, subset: str) -> list[object]:
        plain, listed = measure(data, system, subset), measure(data, system, subset, "terms")
        words = fixed_and_broken(listed.counts, plain.counts).values()
        errors = rates_of(plain.counts), rates_of(listed.counts)
        return [f"{system}, {SUBSETS[subset]}", *errors, *words, listed.right_edits(), listed.right_edits(SURE)]

    header = ["Model", "No list", "With the list", "Words fixed", "Broken", "Edits that are right", "Sure ones"]
    return markdown(header, (row(system, subset) for system in OURS for subset in SUBSETS))


def other_fields_table(data: Path) -> str:
    def cell(system: str, listed: str) -> str:
        plain, own = measure(data, system, "test"), measure(data, system, "test", listed)
        wrong = sum(not is_right for _, is_right in own.edits)
        return f"{fixed_and_broken(own.counts, plain.counts)['broken']} and {wrong}"

    rows = ([system, cell(system, "five"), cell(system, "unrelated")] for system in OURS)
    return markdown(["Words broken, and wrong edits", "Five products", "1,782 companies and people"], rows)
