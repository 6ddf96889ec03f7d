"""Whisper's drafts of real talks beside its reference implementations', and earmark with right and wrong lists.

python -m benchmarks.talks TALKS [--subsets test test.whole]
"""

import argparse
import json
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import torch
from transformers import AutoProcessor

import earmark
from benchmarks.caching import RESULTS, keyed, stamps
from benchmarks.data import Utterance, fingerprint, tallies, utterances
from benchmarks.outputs import WAV2VEC2, WHISPER_SAMPLES
from benchmarks.systems.whisper import faster_whisper, transformers_whisper
from earmark import PhraseList
from earmark.evaluation.metrics import Tally, fixed_and_broken, wrong_words
from earmark.evaluation.words import split_words
from earmark.integration.quiet import quiet
from earmark.io.storage import write_whole

WHISPER, BEAM = "openai/whisper-base", 5
LISTS = ["terms", "five", "unrelated"]
CONFIDENCES = [0.0, 0.7, 0.9]  # the least of the edits that are counted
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
    "earmark, whisper-base": lambda talks: with_earmark(WHISPER, talks),
    "earmark, wav2vec2": lambda talks: with_earmark(WAV2VEC2, talks),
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


def summary(spoken: list[Utterance], written: list[Written], plain: list[Written]) -> str:
    now, before = (tallies(spoken, [text for text, _ in each]) for each in (written, plain))
    parts = ["{wer:.2f} / {uwer:.2f} / {bwer:.2f}".format(**Tally.sum(now).figures())]
    edits = [edit for each, own in zip(spoken, written, strict=True) for edit in judged_edits(each.text, own)]
    if edits:
        parts.append("{fixed} fixed, {broken} broken".format(**fixed_and_broken(now, before)))
        counted = {least: [right for confidence, right in edits if confidence >= least] for least in CONFIDENCES}
        parts += [f"{sum(own)} of {len(own)} edits from {least} are right" for least, own in counted.items()]
    return ", ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("talks", type=Path)
    parser.add_argument("--subsets", nargs="+", default=["test", "test.whole"])
    parser.add_argument("--systems", nargs="+", default=list(SYSTEMS))
    arguments = parser.parse_args()
    for subset in arguments.subsets:
        spoken = utterances(arguments.talks, subset)
        for system in arguments.systems:
            with quiet():
                texts = texts_of(system, arguments.talks, spoken)
            by_list = {listed: [each[listed] for each in texts] for listed in texts[0]}
            for listed, written in by_list.items():
                print(subset, system, listed, summary(spoken, written, by_list["no list"]), flush=True)


if __name__ == "__main__":
    main()
