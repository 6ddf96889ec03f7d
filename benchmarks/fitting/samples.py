"""The pipeline's candidates on dev data, each with what making it would have done."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from tqdm import tqdm

from benchmarks.caching import CACHE, keyed, stamps
from benchmarks.data import Utterance, fingerprint
from benchmarks.fitting.lists import conditions, recording_of
from benchmarks.outputs import ctc_model, whisper_model
from benchmarks.small_models import HYBRID, hybrid
from benchmarks.systems import systems
from benchmarks.systems.ctc import greedy_draft
from earmark import Options, PhraseList
from earmark.evaluation.words import split_words
from earmark.search.biaser import Biaser, examine
from earmark.search.correction.candidates import Candidates
from earmark.search.correction.draft import Draft
from earmark.search.correction.guards import guard
from earmark.search.correction.judge import BREAKS, FUTILE, RIGHT
from earmark.search.correction.recording import Mention
from earmark.search.correction.weighing import mentions_of

BREADTH = 1.15  # so that the fit also sees candidates that today's screens would prune


class Effect(NamedTuple):
    """Of one edit, in words of the reference."""

    is_spoken: bool
    fixed: int
    broken: int
    fixed_keywords: int  # less the broken ones
    added_errors: int


class Sample(NamedTuple):
    """One draft's candidates with one list."""

    recording: str | None  # if the list is that of the whole recording
    words: list[str]  # of the draft
    keywords: tuple[int, int]  # how many words of them were spoken, and how many the draft missed
    mentions: list[Mention]
    features: dict[str, np.ndarray]
    effects: np.ndarray  # (candidates, fields of `Effect`)
    outcomes: np.ndarray


def collect(data: Path, model: str, corpus: str) -> dict[str, list[Sample]]:
    """By the kind of list."""
    listed = conditions(data, corpus)
    inputs = [model, *map(fingerprint, listed.values()), stamps([HYBRID] if model.startswith("hybrid") else [])]
    path = keyed(CACHE / "samples", *inputs) / "samples.pickle"
    if not path.exists():
        rows = [_samples_of(model, row) for row in tqdm([*zip(*listed.values(), strict=True)], f"{model}, {corpus}")]
        path.write_bytes(pickle.dumps(dict(zip(listed, map(list, zip(*filter(None, rows), strict=True)), strict=True))))
    return pickle.loads(path.read_bytes())


def _draft_of(model: str, utterance: Utterance) -> Draft:
    if model == "wav2vec2":
        return greedy_draft(ctc_model().log_probs(utterance))
    if model.startswith("whisper"):
        whisper = whisper_model(f"openai/{model}")
        return whisper.drafts(whisper.inputs(utterance), PhraseList(), beam=5, most=1)[0][1]
    system = systems("hybrid")[f"earmark-{model.removeprefix('hybrid-')}-greedy_batch"]
    system.decode(encoded := system.inputs(utterance), [], None)  # which sets the model up
    with hybrid().attachment.deferring(["a"]) as drafts:
        system.decode(encoded, None, None)
    return drafts[0]


def _samples_of(model: str, with_each_list: Sequence[Utterance]) -> list[Sample]:
    """None where the model loops, as any edit that merged words would then count as a gain."""
    draft = _draft_of(model, with_each_list[0])
    if len(draft) > 2 * len(with_each_list[0].text.split()) + 5:
        return []
    options = Options(language="en")
    biasers = [Biaser(PhraseList.of(each.phrases), draft.vocabulary, options) for each in with_each_list]
    return list(map(_label, with_each_list, examine([draft] * len(biasers), biasers, BREADTH)))


def _label(utterance: Utterance, candidates: Candidates) -> Sample:
    every = np.ones(len(candidates), bool)
    guard(candidates, every)
    mentions, reading = mentions_of(candidates, every), candidates.draft.reading
    said, keywords = split_words(utterance.text), {*split_words(" ".join(utterance.keywords))}
    drafted = split_words(reading.text)
    was_right, errors, effects = _right_words(said, drafted), Levenshtein.distance(said, drafted), []
    for row, mention in mentions.items():
        before, after = (
            reading.text[: reading.words[mention.first].start],
            reading.text[reading.words[mention.stop - 1].stop :],
        )
        phrase = candidates.wording(row).text
        edited, start = split_words(before + phrase + after), len(split_words(before))
        right = _right_words(said, edited)
        fixed, broken = right.keys() - was_right.keys(), was_right.keys() - right.keys()
        effect = Effect(
            is_spoken={*range(start, start + len(split_words(phrase)))} <= {*right.values()},
            fixed=len(fixed),
            broken=len(broken),
            fixed_keywords=sum(said[i] in keywords for i in fixed) - sum(said[i] in keywords for i in broken),
            added_errors=Levenshtein.distance(said, edited) - errors,
        )
        effects.append(effect)
    of_keywords = {i for i, word in enumerate(said) if word in keywords}
    features = {name: values[list(mentions)].astype(np.float32) for name, values in candidates.features.items()}
    return Sample(
        recording=recording_of(utterance) if isinstance(utterance.phrases, PhraseList) else None,
        words=candidates.draft.keys,
        keywords=(len(of_keywords), len(of_keywords - was_right.keys())),
        mentions=list(mentions.values()),
        features=features if mentions else {},
        effects=np.array(effects, np.int8).reshape(-1, len(Effect._fields)),
        outcomes=_outcomes(list(mentions.values()), effects),
    )


def _right_words(said: list[str], written: list[str]) -> dict[int, int]:
    """The place in `written` of each word of the reference that it has."""
    blocks = Levenshtein.opcodes(said, written).as_matching_blocks()
    return {block.a + i: block.b + i for block in blocks for i in range(block.size)}


def _outcomes(mentions: Sequence[Mention], effects: Sequence[Effect]) -> np.ndarray:
    """A phrase that was spoken is right only on the run of words where it mends the most."""
    spoken = [(mention, effect) for mention, effect in zip(mentions, effects, strict=True) if effect.is_spoken]

    def outcome(own: Mention, effect: Effect) -> int:
        near = [
            other
            for each, other in spoken
            if each.first < own.stop and own.first < each.stop and each.phrase == own.phrase
        ]
        if effect.is_spoken and not effect.broken and effect.added_errors <= min(other.added_errors for other in near):
            return RIGHT
        return BREAKS if effect.broken else FUTILE

    return np.array(list(map(outcome, mentions, effects)), np.int8)
