"""Carries a correction into every field of NeMo's `Hypothesis`, so that they all tell the same story."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch
from nemo.collections.asr.parts.utils.rnnt_utils import Hypothesis
from rapidfuzz.distance import Levenshtein

from earmark.phrases.folding import fold_all
from earmark.search.correction.edits import carry_over, splice
from earmark.search.correction.result import Correction
from earmark.search.evidence.alignment import edit_path
from earmark.search.evidence.ctc import CtcEvidence
from earmark.transcript import Transcript

PER_TOKEN = ("timestamp", "token_duration", "non_blank_step_confidence_precomputed")


def as_list(values: Any) -> list[Any]:
    """NeMo's decoders return lists, arrays or tensors."""
    return values.tolist() if hasattr(values, "tolist") else list(values)


def nbest_of(result: Any) -> list[Hypothesis]:
    """The hypotheses of one utterance, in any of the forms that NeMo gives them in."""
    return result if isinstance(result, list) else getattr(result, "n_best_hypotheses", [result])


def unedited(result: Any) -> Any:
    """A stock result, with the two fields that `write` adds."""
    for hypothesis in nbest_of(result):
        hypothesis.draft, hypothesis.matches = hypothesis.text, []
    return result


def edit_tokens(hypothesis: Hypothesis, correction: Correction) -> None:
    """New tokens take the frames of those that they replace, and their edit's confidence."""
    if not (edits := correction.edits):
        return
    for name in PER_TOKEN:
        values = getattr(hypothesis, name)
        if values is not None and len(values) == len(correction.draft.tokens):
            setattr(hypothesis, name, _like(values, carry_over(as_list(values), edits)))
    if (confidence := hypothesis.token_confidence) is not None:
        hypothesis.token_confidence = splice(confidence, edits, lambda edit: [edit.confidence] * len(edit.new_tokens))
    hypothesis.y_sequence = _like(hypothesis.y_sequence, correction.tokens)


def edit_frames(hypothesis: Hypothesis, correction: Correction, blank: int) -> None:
    """For a CTC path. A frame that gets another label takes the least confidence of the edits."""
    if not (edits := correction.edits):
        return
    (evidence,), drafted = correction.draft.evidence, np.array(as_list(hypothesis.y_sequence), np.int64)
    assert isinstance(evidence, CtcEvidence)
    path = edit_path(evidence.log_probs[correction.draft.row], drafted, blank, edits)
    hypothesis.y_sequence = _like(hypothesis.y_sequence, path.tolist())
    if hypothesis.timestamp is not None and len(hypothesis.timestamp):
        hypothesis.timestamp = _like(hypothesis.timestamp, np.flatnonzero(path != blank).tolist())
    if hypothesis.alignments is not None:
        log_probs, labels = hypothesis.alignments
        hypothesis.alignments = log_probs, _like(labels, path.tolist())
    if hypothesis.frame_confidence is not None:
        least = min(edit.confidence for edit in edits)
        hypothesis.frame_confidence = np.where(path == drafted, hypothesis.frame_confidence, least).tolist()


def write(hypothesis: Hypothesis, transcript: Transcript) -> None:
    """Give a hypothesis its text, its `draft` and its `matches`, and bring its words and segments into line."""
    old_words, new_words = hypothesis.text.split(), transcript.text.split()
    hypothesis.text, hypothesis.draft, hypothesis.matches = transcript.text, transcript.draft, list(transcript.matches)
    if old_words == new_words:
        return
    if (confidence := hypothesis.word_confidence) is not None and len(confidence) == len(old_words):
        hypothesis.word_confidence = [min(confidence[run.start : run.stop]) for run in origins(old_words, new_words)]
    align_stamps(hypothesis)


def align_stamps(hypothesis: Hypothesis) -> None:
    """Give the words and segments of its `timestamp` those of its text."""
    new_words = hypothesis.text.split()
    stamps = hypothesis.timestamp if isinstance(hypothesis.timestamp, dict) else {}
    if old := stamps.get("word"):
        runs, ends = origins([stamp["word"] for stamp in old], new_words), {"end_offset", "end"} & old[0].keys()
        stamps["word"] = [
            {**old[run[0]], "word": word, **{key: old[run[-1]][key] for key in ends}}
            for word, run in zip(new_words, runs, strict=True)
        ]
    if old := stamps.get("segment"):
        numbers, words = zip(
            *((n, word) for n, stamp in enumerate(old) for word in stamp["segment"].split()), strict=True
        )
        homes = [numbers[run[0]] for run in origins(words, new_words)]
        stamps["segment"] = [
            {**old[number], "segment": " ".join(word for _, word in own)}
            for number, own in groupby(zip(homes, new_words, strict=True), key=lambda pair: pair[0])
        ]


def origins(old_words: Sequence[str], new_words: Sequence[str]) -> list[range]:
    """For each new word, the old ones that it stands for. Where they differ, the new share the old evenly."""
    origins: list[range] = []
    opcodes = Levenshtein.opcodes(fold_all(old_words), fold_all(new_words))
    for _, run in groupby(opcodes, key=lambda opcode: opcode.tag == "equal"):
        block = list(run)
        first, old = block[0].src_start, block[-1].src_end - block[0].src_start
        new = block[-1].dest_end - block[0].dest_start
        if not old:  # words that were added go with the one before
            first, old = max(first - 1, 0), 1
        for i in range(new):
            start = first + i * old // new
            origins.append(range(start, max(first + (i + 1) * old // new, start + 1)))
    return origins


def _like(original: Any, values: list[Any]) -> Any:
    if isinstance(original, torch.Tensor):
        return original.new_tensor(values)
    return np.array(values, original.dtype) if isinstance(original, np.ndarray) else values
