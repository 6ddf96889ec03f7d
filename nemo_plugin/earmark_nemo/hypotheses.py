"""Carries changes into every field of NeMo's `Hypothesis`, so that they all tell the same story."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from nemo.collections.asr.parts.utils.rnnt_utils import Hypothesis

from earmark.search.biaser import Biaser, Change
from earmark.search.respell import Respelled
from earmark.search.swaps import Swap, apply_swaps, carry_over


def as_list(values: Any) -> list[Any]:
    """NeMo's decoders return lists, arrays or tensors."""
    return values.tolist() if hasattr(values, "tolist") else list(values)


def swap_tokens(hypothesis: Hypothesis, swaps: Sequence[Swap], changes: Sequence[Change]) -> None:
    """New tokens take the frames of those that they replace, and the change's confidence."""
    tokens = as_list(hypothesis.y_sequence)
    for name in ("timestamp", "token_duration", "non_blank_step_confidence_precomputed"):
        values = getattr(hypothesis, name)
        if values is not None and len(values) == len(tokens):
            setattr(hypothesis, name, _like(values, carry_over(as_list(values), swaps)))
    if hypothesis.token_confidence is not None:
        sure = [
            (swap.start, swap.stop, [c.confidence] * len(swap.tokens)) for swap, c in zip(swaps, changes, strict=True)
        ]
        hypothesis.token_confidence = apply_swaps(hypothesis.token_confidence, [Swap(*each) for each in sure])  # type: ignore[arg-type]
    hypothesis.y_sequence = _like(hypothesis.y_sequence, apply_swaps(tokens, swaps))


def respell(hypothesis: Hypothesis, biaser: Biaser, changes: Sequence[Change] = ()) -> None:
    """Also gives the hypothesis `matches`, the listed phrases in it."""
    respelled = biaser.respell(hypothesis.text, changes)
    hypothesis.text, hypothesis.matches = respelled.text, respelled.matches
    if hypothesis.text == respelled.original:
        return
    words, count = _regroup(respelled), len(respelled.original.split())
    if hypothesis.word_confidence is not None and len(hypothesis.word_confidence) == count:
        hypothesis.word_confidence = [min(hypothesis.word_confidence[first:stop]) for _, first, stop in words]
    stamps = hypothesis.timestamp if isinstance(hypothesis.timestamp, dict) else {}
    if len(stamps.get("word", ())) == count:
        old = stamps["word"]
        ends = [key for key in ("end_offset", "end") if key in old[0]]
        stamps["word"] = [
            {**old[first], "word": word, **{key: old[stop - 1][key] for key in ends}} for word, first, stop in words
        ]
    for segment in stamps.get("segment", ()):
        segment["segment"] = biaser.respell(segment["segment"], changes if len(stamps["segment"]) == 1 else ()).text


def respell_merged(results: Any, biaser: Biaser) -> Any:
    """Canary writes the text of a recording's chunks anew from their tokens when it joins them."""
    for hypothesis in results:
        if biaser.phrases and isinstance(hypothesis, Hypothesis) and not hasattr(hypothesis, "matches"):
            respell(hypothesis, biaser)
    return results


def _regroup(respelled: Respelled) -> list[tuple[str, int, int]]:
    """Each word of the new text, with the range of the old text's words that it stands for."""
    words, position = [], 0
    for part in respelled.parts():
        old, new = len(part.old.split()), part.new.split()
        for i, word in enumerate(new):
            first = position + i * old // len(new)
            words.append((word, first, max(position + (i + 1) * old // len(new), first + 1)))
        position += old
    return words


def _like(original: Any, values: list[Any]) -> Any:
    if isinstance(original, torch.Tensor):
        return original.new_tensor(values)
    return np.array(values, original.dtype) if isinstance(original, np.ndarray) else values
