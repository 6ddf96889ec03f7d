"""Verifies a NeMo transducer's hypotheses, whole or as they grow chunk by chunk."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from nemo.collections.asr.parts.utils.rnnt_utils import Hypothesis

from earmark.errors import EarmarkError
from earmark.search.biaser import Biaser, Change
from earmark.search.constants import TRANSDUCER
from earmark.search.streams import settled_tokens
from earmark.search.swaps import Swap
from earmark.search.transducer import Transducer, transducer_losses
from earmark_nemo.hypotheses import as_list
from earmark_nemo.tokens import tokenizer_of


class Stream(NamedTuple):
    """What a corrected hypothesis carries, in case it comes back with the next chunk."""

    raw: Hypothesis  # as the search left it, which is where it must go on
    made: list[tuple[Swap, Change]]  # in the settled tokens
    settled: int  # tokens that are not looked at again
    encoded: torch.Tensor  # (frames, hidden), from `first_frame` on
    first_frame: int


class TransducerVerifier:
    """For one batch."""

    def __init__(self, decoding: Any, encoded: torch.Tensor, lengths: torch.Tensor, partial: list[Any] | None) -> None:
        self.decoding, self.encoded, self.lengths = decoding, encoded, lengths
        self.streams = [getattr(hypothesis, "stream", None) for hypothesis in partial or [None] * len(encoded)]
        self.resumed = partial and [s.raw if s else given for s, given in zip(self.streams, partial, strict=True)]
        # The search updates these hypotheses in place, so their state is read now.
        self.states: list[Any] = [getattr(hypothesis, "dec_state", None) for hypothesis in self.resumed or ()]

    def verify(self, row: int, hypothesis: Hypothesis, biaser: Biaser) -> tuple[list[Swap], list[Change]]:
        """By a hybrid model's CTC head, which finds more for less work, and otherwise by the joint."""
        if not self.resumed and self.log_probs is not None:
            log_probs = self.log_probs[row, : self.lengths[row]]
            if (made := biaser.correct(as_list(hypothesis.y_sequence), log_probs, self.decoding.blank_id)) is not None:
                return made
        return self._ask_joint(row, hypothesis, biaser)

    @cached_property
    def log_probs(self) -> np.ndarray | None:
        head = self.decoding.ctc_head
        return None if head is None else head(encoder_output=self.encoded).float().cpu().numpy()

    def _ask_joint(self, row: int, hypothesis: Hypothesis, biaser: Biaser) -> tuple[list[Swap], list[Change]]:
        decoder, joint = self.decoding.decoding.decoder, self.decoding.decoding.joint
        model = Transducer(
            predict=lambda tokens: joint.project_prednet(decoder.predict(tokens, add_sos=True)[0]),
            join=lambda frames, states: joint.joint_after_projection(frames[None], states[None])[0],
            blank=self.decoding.blank_id,
            durations=self.decoding.durations or (),
        )
        if self.resumed and not hasattr(hypothesis.dec_state, "decoded_length"):
            raise EarmarkError("cannot bias a stream in this decoding strategy: use greedy_batch")
        tokens, frames = as_list(hypothesis.y_sequence), as_list(hypothesis.timestamp)
        chunk = joint.project_encoder(self.encoded[row, :, : self.lengths[row]].T)
        stream = self.streams[row] or Stream(hypothesis, [], *self._unheard(row, frames, chunk))
        _, made, settled, encoded, first_frame = stream
        encoded, tail = torch.cat([encoded, chunk]), tokens[settled:]
        times = [min(frame - first_frame, len(encoded) - 1) for frame in frames[settled:]]
        with evaluating(decoder, joint):
            losses = partial(transducer_losses, model, encoded, tail, times)
            swaps, changes = biaser.verify(
                tail, tokenizer_of(self.decoding, biaser.vocabulary, tokens), losses, TRANSDUCER
            )
        if settled:  # changes count their words from the start of the tail
            changes = [change._replace(first=-1) for change in changes]
        moved = [swap._replace(start=swap.start + settled, stop=swap.stop + settled) for swap in swaps]
        made = made + list(zip(moved, changes, strict=True))

        if self.resumed:
            more = settled_tokens(biaser, tail, lambda token: any(s.start < token < s.stop for s in swaps))
            dropped, kept = times[more - 1] if more else 0, [each for each in made if each[0].stop <= settled + more]
            raw = copy.copy(hypothesis)
            vars(raw).pop("stream", None)
            hypothesis.stream = Stream(raw, kept, settled + more, encoded[dropped:], first_frame + dropped)
        return [swap for swap, _ in made], [change for _, change in made]

    def _unheard(self, row: int, frames: list[int], chunk: torch.Tensor) -> tuple[int, torch.Tensor, int]:
        """The start of a stream. If it began without a list, its earlier chunks are gone and stay as they are."""
        first_frame = int(self.states[row].decoded_length) if self.states and self.states[row] else 0
        return sum(frame < first_frame for frame in frames), chunk[:0], first_frame


@contextmanager
def evaluating(*modules: torch.nn.Module) -> Iterator[None]:
    modes = [module.training for module in modules]
    try:
        for module in modules:
            module.eval()
        yield
    finally:
        for module, training in zip(modules, modes, strict=True):
            module.train(training)
