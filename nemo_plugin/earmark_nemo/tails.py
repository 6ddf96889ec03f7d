"""Corrects the end of a stream, where words are not yet settled, on the frames that were kept for it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from earmark.errors import EarmarkError
from earmark.search.biaser import Biaser, decide, examine
from earmark.search.correction.draft import Draft
from earmark.search.correction.result import Correction
from earmark.search.correction.streams import Settled
from earmark.search.evidence.ctc import CtcEvidence
from earmark.search.evidence.frames import HostFrames
from earmark.search.evidence.transducer import CONTEXT
from earmark_nemo.evidence import transducer_evidence
from earmark_nemo.hypotheses import as_list


class Stream(NamedTuple):
    settled: Settled
    frames: torch.Tensor  # from `first_frame` on: a CTC head's log-probabilities, or what a transducer's joint takes
    first_frame: int = 0

    @property
    def heard(self) -> int:
        """The number of its next frame."""
        return self.first_frame + len(self.frames)

    def extended(self, *chunks: torch.Tensor) -> "Stream":
        return self._replace(frames=torch.cat([self.frames, *chunks]))


class Written(NamedTuple):
    """All that a stream's search has written, and in which frames. A CTC head's tokens need no frames."""

    tokens: list[int]
    times: Sequence[int] = ()

    @classmethod
    def of(cls, hypothesis: Any) -> "Written":
        """A transducer's."""
        return cls(as_list(hypothesis.y_sequence), as_list(hypothesis.timestamp))


def require_greedy_batch(decoding: Any) -> None:
    """A transducer's other strategies change what they have written, or keep no count of their frames."""
    if decoding.cfg.strategy != "greedy_batch":
        raise EarmarkError(f'cannot bias a stream in the strategy "{decoding.cfg.strategy}": use greedy_batch')


def correct_streams(
    decoding: Any, streams: Sequence[Stream], written: Sequence[Written], biasers: Sequence[Biaser]
) -> list[tuple[Correction, Stream]]:
    """For each, the correction of all of it so far, and the stream that goes on from here."""
    frames, times = [stream.frames for stream in streams], dict[tuple[int, ...], list[int]]()
    evidence: Any = (
        transducer_evidence(decoding, frames, times)
        if hasattr(decoding, "durations")
        else CtcEvidence(lambda: HostFrames(torch.cat(frames), [*map(len, frames)]), decoding.blank_id)
    )
    drafts = []
    for row, (stream, own) in enumerate(zip(streams, written, strict=True)):
        tokens = own.tokens[stream.settled.tokens :]
        times[(row, *tokens)] = [max(time - stream.first_frame, 0) for time in own.times[stream.settled.tokens :]]
        before = own.tokens[max(stream.settled.tokens - CONTEXT, 0) : stream.settled.tokens]
        drafts.append(Draft.of(tokens, biasers[row].vocabulary, [evidence], row, prompt=before))

    results = []
    for stream, own, tail in zip(streams, written, correct_tails(streams, drafts, biasers), strict=True):
        whole, settled = stream.settled.extend(decoding.draft(own.tokens), tail)
        cut = min(_frames_used(evidence, tail.draft, settled.tokens - stream.settled.tokens), len(stream.frames))
        results.append((whole, Stream(settled, stream.frames[cut:], stream.first_frame + cut)))
    return results


def correct_tails(streams: Sequence[Any], drafts: Sequence[Draft], biasers: Sequence[Biaser]) -> list[Correction]:
    """The words of each stream that are not yet settled, judged beside what came before them."""
    pairs = zip(streams, examine(drafts, biasers), strict=True)
    return [decide([candidates], stream.settled.heard)[0] for stream, candidates in pairs]


def _frames_used(evidence: Any, draft: Draft, tokens: int) -> int:
    """By that many of a draft's tokens. A transducer may write further ones in the last one's frame."""
    if not tokens:
        return 0
    if isinstance(evidence, CtcEvidence):
        return int(evidence.posteriors(draft).spans[tokens - 1, 1])
    return evidence.frames_of(draft)[tokens - 1]
