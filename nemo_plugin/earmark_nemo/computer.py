"""For a script that feeds a transducer's `decoding_computer` chunks itself, as NVIDIA's streaming script does.

The frames travel with the `BatchedHyps` that the script merges, and are used when it makes hypotheses of them.
"""

import copy
import sys
from functools import cache, wraps
from typing import Any

import torch
from nemo.collections.asr.parts.utils import rnnt_utils

from earmark.errors import EarmarkError
from earmark.integration.mixins import Mixin, mix, unmix
from earmark.search.correction.result import write_into
from earmark.search.correction.streams import Settled
from earmark_nemo import hypotheses
from earmark_nemo.evidence import project_frames
from earmark_nemo.tails import Stream, Written, correct_streams, require_greedy_batch

CONVERT = "batched_hyps_to_hypotheses"


def computer_of(decoding: Any) -> Any:
    """None for a strategy that has none."""
    return getattr(decoding.decoding, "decoding_computer", None)


class BiasedComputer(Mixin):
    biased_decoding: Any

    def __call__(
        self, x: torch.Tensor, out_len: torch.Tensor, prev_batched_state: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        decoding = self.biased_decoding
        if decoding.attachment.is_in_call or not decoding.attachment.phrases:  # the caller then makes the edits
            return self.stock.__call__(x, out_len, prev_batched_state, *args, **kwargs)
        require_greedy_batch(decoding)
        heard = [0] * len(x) if prev_batched_state is None else prev_batched_state.decoded_lengths.tolist()
        batched, *rest = self.stock.__call__(x, out_len, prev_batched_state, *args, **kwargs)
        mix(batched, _Chunks)
        frames = project_frames(decoding, x.transpose(1, 2), out_len.clamp(min=0))
        batched.biased_decoding = decoding
        batched.streams = [Stream(Settled(), own, first) for own, first in zip(frames, heard, strict=True)]
        batched.later = [[] for _ in frames]
        return batched, *rest


class _Chunks(Mixin):
    """A `BatchedHyps`, with the frames of each row."""

    biased_decoding: Any
    streams: list[Stream]
    later: list[list[torch.Tensor]]  # what has been merged since; joining it at each chunk would take quadratic time

    def merge_(self, other: "_Chunks") -> Any:
        for own, stream, theirs in zip(self.later, other.streams, other.later, strict=True):
            own += [stream.frames, *theirs]
        return self.stock.merge_(other)

    def clone(self, *args: Any, **kwargs: Any) -> Any:
        other = self.stock.clone(*args, **kwargs)
        mix(other, _Chunks)
        other.biased_decoding = self.biased_decoding
        other.streams, other.later = list(self.streams), [*map(list, self.later)]
        return other

    def get_data_without_blank(self) -> Any:
        raise EarmarkError(f"these tokens are without the list: make hypotheses of them with rnnt_utils.{CONVERT}")

    def correct(self, drafted: list[Any]) -> None:
        """Make the edits in the hypotheses of its first rows."""
        decoding, rows = self.biased_decoding, range(len(drafted))
        if any(self.streams[row].first_frame and not self.streams[row].settled.tokens for row in rows):
            raise EarmarkError("a chunk may begin within a word: merge_ it into those before it first")
        streams = [self.streams[row].extended(*self.later[row]) for row in rows]
        written = [*map(Written.of, drafted)]
        with decoding.attachment.call() as call:
            results = correct_streams(decoding, streams, written, call.biasers(len(drafted)))
        for row, hypothesis, (correction, stream) in zip(rows, drafted, results, strict=True):
            self.streams[row], self.later[row] = stream, []
            (transcript,) = write_into([decoding.decode_ids_to_str(correction.draft.tokens)], [correction])
            hypotheses.edit_tokens(hypothesis, correction)
            hypothesis.text = transcript.text
            hypotheses.write(hypothesis, transcript)
            hypothesis.spoken_text = decoding.decode_ids_to_str(correction.tokens)
            mix(hypothesis, _Spelled)


class _Spelled(Mixin):
    """A hypothesis that keeps the user's spelling when a script gives it the text of its own tokens."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not (name == "text" and isinstance(value, str) and value.split() == self.spoken_text.split()):
            super().__setattr__(name, value)


@cache
def watch() -> None:
    """Scripts import NeMo's function by its name, so it is replaced wherever it has got to."""
    stock = getattr(rnnt_utils, CONVERT)

    @wraps(stock)
    def convert(batched_hyps: Any, *args: Any, **kwargs: Any) -> list[Any]:
        if not isinstance(batched_hyps, _Chunks):
            return stock(batched_hyps, *args, **kwargs)
        plain = copy.copy(batched_hyps)
        unmix(plain)
        drafted = stock(plain, *args, **kwargs)
        batched_hyps.correct(drafted)
        return drafted

    for module in list(sys.modules.values()):
        if (names := getattr(module, "__dict__", {})).get(CONVERT) is stock:
            names[CONVERT] = convert
