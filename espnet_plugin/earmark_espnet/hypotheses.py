"""Carries a correction from one of ESPnet's hypotheses to the texts that are made of it."""

import copy
from functools import cache
from typing import Any

from earmark.search.correction.result import Correction
from earmark.transcript import Transcript


class DraftText(str):
    """A stock text on its way out through ESPnet's methods, with the transcript that will take its place."""

    transcript: Transcript
    is_reported: bool  # of the texts of one utterance, only the first is

    @classmethod
    def of(cls, transcript: Transcript, is_reported: bool = True) -> "DraftText":
        text = cls(transcript.draft)
        text.transcript, text.is_reported = transcript, is_reported
        return text


def split_hypothesis(hypothesis: Any, prompt_length: int, eos: int) -> tuple[list[int], list[int]]:
    """Its prompt, and the tokens between that and the end token."""
    sequence = _sequence(hypothesis)
    prompt, tokens = sequence[:prompt_length], sequence[prompt_length:]
    return prompt, tokens[:-1] if tokens[-1:] == [eos] else tokens


def with_tokens(hypothesis: Any, sequence: list[int]) -> Any:
    if isinstance(hypothesis, tuple):
        return hypothesis._replace(yseq=hypothesis.yseq.new_tensor(sequence))  # type: ignore[attr-defined]
    changed = copy.copy(hypothesis)
    changed.yseq = sequence
    return changed


def corrected(hypothesis: Any, correction: Correction) -> Any:
    """A hypothesis with its edits made, which also holds the `correction` and the one that was `drafted`."""
    draft = correction.draft
    ending = _sequence(hypothesis)[len(draft.prompt) + len(draft.tokens) :]
    edited = with_tokens(hypothesis, [*draft.prompt, *correction.tokens, *ending])
    carrier = _with_attributes(type(edited))(*edited) if isinstance(edited, tuple) else edited
    carrier.correction, carrier.drafted = correction, hypothesis
    return carrier


def plain(carrier: Any) -> Any:
    """The stock kind of hypothesis again, which keeps none of the model's outputs alive."""
    if isinstance(carrier, tuple):
        return type(carrier.drafted)(*carrier)  # type: ignore[attr-defined]
    hypothesis = copy.copy(carrier)
    del hypothesis.correction, hypothesis.drafted
    return hypothesis


def _sequence(hypothesis: Any) -> list[int]:
    return hypothesis.yseq if isinstance(hypothesis.yseq, list) else hypothesis.yseq.tolist()


@cache
def _with_attributes(named_tuple: type) -> type:
    return type(named_tuple.__name__, (named_tuple,), {})
