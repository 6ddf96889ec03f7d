"""Cache-aware streaming. earmark's state travels on the labels or hypotheses that a caller hands back."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from nemo.collections.asr.parts.utils.rnnt_utils import Hypothesis

from earmark.errors import EarmarkError
from earmark.search.biaser import Biaser
from earmark.search.correction.result import Correction
from earmark.search.correction.streams import Settled
from earmark.search.evidence.alignment import edit_path, path_tokens, token_spans
from earmark.search.evidence.ctc import CtcEvidence
from earmark.search.evidence.frames import HostFrames
from earmark_nemo import hypotheses
from earmark_nemo.tails import Stream, Written, correct_streams, correct_tails


class CtcStream(NamedTuple):
    settled: Settled
    drafted: np.ndarray  # the labels of the settled frames, with no list
    edited: np.ndarray  # and with it
    log_probs: np.ndarray  # of the frames after them, which NeMo does not keep


def step_ctc(stock_step: Callable[..., Any], decoding: Any, biasers: list[Biaser], given: dict[str, Any]) -> Any:
    """What `conformer_stream_step` returns."""
    chunk_alone = {"previous_pred_out": None, "return_transcription": False, "return_log_probs": True}
    _, _, *caches, log_probs, lengths = stock_step(**{**given, **chunk_alone})
    chunks = HostFrames.of_padded(log_probs, lengths)
    earlier = given.get("previous_pred_out") or [None] * len(chunks)
    streams = [_resume_ctc(labels, chunk, decoding.blank_id) for labels, chunk in zip(earlier, chunks, strict=True)]
    evidence = CtcEvidence(lambda: [stream.log_probs for stream in streams], decoding.blank_id)
    drafts = [evidence.greedy_draft(biasers[0].vocabulary, row) for row in range(len(streams))]
    tails = correct_tails(streams, drafts, biasers)

    labels, results = [], []
    for stream, tail in zip(streams, tails, strict=True):
        whole, path, following = _extend_ctc(decoding, stream, tail)
        labels.append(torch.from_numpy(path).to(log_probs.device))
        labels[-1].stream = following  # type: ignore[attr-defined]
        if given.get("return_transcription", True):
            results += decoding.stock.ctc_decoder_predictions_tensor(labels[-1][None], lengths.new_tensor([len(path)]))
            hypotheses.write(results[-1], whole.transcript())
    extra = (log_probs, lengths.new_tensor([len(path) for path in labels])) if given.get("return_log_probs") else ()
    return labels, results or None, *caches, *extra


def as_drafted(partial_hypotheses: list[Any] | None) -> list[Any] | None:
    """The hypotheses as the search left them, which is where it must go on."""
    return partial_hypotheses and [getattr(hypothesis, "drafted", hypothesis) for hypothesis in partial_hypotheses]


def resume(drafted: Sequence[Hypothesis | None], chunks: Sequence[torch.Tensor]) -> list[Stream]:
    """Each row's stream with its new frames. It must come before the search, which updates hypotheses in place."""
    streams = []
    for hypothesis, chunk in zip(drafted, chunks, strict=True):
        heard = int(getattr(getattr(hypothesis, "dec_state", None), "decoded_length", 0))
        stream = vars(hypothesis).pop("stream", None) if hypothesis else None
        if stream is None or stream.heard != heard:
            # Chunks that were decoded without a list are gone, and their tokens stay as they are.
            settled = stream.settled if stream else Settled()
            tokens = len(hypothesis.y_sequence) if hypothesis else 0
            stream = Stream(settled._replace(tokens=tokens), chunk[:0], heard)
        streams.append(stream.extended(chunk))
    return streams


def correct_transducer(
    decoding: Any, streams: Sequence[Stream], results: Sequence[Hypothesis], biasers: Sequence[Biaser]
) -> list[dict[int, Correction]]:
    """The correction of each whole stream so far. Each result also gets what the next chunk will need."""
    if not all(hasattr(getattr(result, "dec_state", None), "decoded_length") for result in results):
        raise EarmarkError("cannot bias a stream in this decoding strategy: use greedy_batch")
    written = [*map(Written.of, results)]
    corrections = []
    for result, (whole, stream) in zip(results, correct_streams(decoding, streams, written, biasers), strict=True):
        result.drafted = copy.copy(result)
        result.drafted.stream = stream
        corrections.append({0: whole})
    return corrections


def _resume_ctc(labels: torch.Tensor | None, chunk: np.ndarray, blank: int) -> CtcStream:
    if (stream := getattr(labels, "stream", None)) is not None:
        return stream._replace(log_probs=np.concatenate([stream.log_probs, chunk]))
    earlier = np.empty(0, np.int64) if labels is None else labels.cpu().numpy()  # decoded without a list
    still_held = (chunk.argmax(1) == earlier[-1]).cumprod().sum() if len(earlier) else 0  # the last label's frames
    earlier = np.concatenate([earlier, chunk[:still_held].argmax(1)])
    return CtcStream(Settled(len(path_tokens(earlier, blank))), earlier, earlier, chunk[still_held:])


def _extend_ctc(decoding: Any, stream: CtcStream, tail: Correction) -> tuple[Correction, np.ndarray, CtcStream]:
    """The correction of the whole stream so far, its edited labels, and the stream that goes on from here."""
    blank, drafted = decoding.blank_id, stream.log_probs.argmax(1)
    tokens = [*path_tokens(stream.drafted, blank), *tail.draft.tokens]
    whole, settled = stream.settled.extend(decoding.draft(tokens), tail)
    newly_settled = settled.tokens - stream.settled.tokens
    cut = token_spans(drafted, blank)[newly_settled - 1, 1] if newly_settled else 0
    before = [edit for edit in tail.edits if edit.old_tokens.stop <= newly_settled]
    after = [edit.shifted(0, -newly_settled) for edit in tail.edits[len(before) :]]
    edited = np.concatenate([stream.edited, edit_path(stream.log_probs[:cut], drafted[:cut], blank, before)])
    path = np.concatenate([edited, edit_path(stream.log_probs[cut:], drafted[cut:], blank, after)])
    return (
        whole,
        path,
        CtcStream(settled, np.concatenate([stream.drafted, drafted[:cut]]), edited, stream.log_probs[cut:]),
    )
