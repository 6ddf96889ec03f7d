"""NeMo's older ways through long audio, which merge the labels of overlapping buffers themselves."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from nemo.collections.asr.parts.submodules.aed_decoding.aed_batched_streaming import GreedyBatchedStreamingAEDComputer
from nemo.collections.asr.parts.utils import streaming_utils

from earmark.errors import EarmarkError
from earmark.search.biaser import correct
from earmark.search.correction.result import write_into
from earmark_nemo.evidence import ctc_evidence

# These keep no trace of where in the audio a token was. Each class has the method to refuse, and the way out.
UNBIASED = [
    (streaming_utils.BatchedFrameASRRNNT, "infer_logits", "a pipeline, or speech_to_text_streaming_infer_rnnt.py"),
    (GreedyBatchedStreamingAEDComputer, "__call__", "model.transcribe, or FrameBatchMultiTaskAED"),
]


@cache
def watch() -> None:
    streaming_utils.FrameBatchASR.transcribe = _correcting(streaming_utils.FrameBatchASR.transcribe)
    for kind, method, way_out in UNBIASED:
        setattr(kind, method, _refusing(getattr(kind, method), way_out))


def _has_list(model: Any) -> bool:
    return hasattr(model, "attachment") and bool(model.attachment.phrases)


def _correcting(stock: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(stock)
    def transcribe(self: Any, tokens_per_chunk: int, delay: int, keep_logits: bool = False) -> Any:
        if not _has_list(self.asr_model):
            return stock(self, tokens_per_chunk, delay, keep_logits)
        with self.asr_model.attachment.call() as call:
            text, log_probs = stock(self, tokens_per_chunk, delay, keep_logits=True)
            draft = ctc_evidence(lambda: log_probs[None], None, self.blank_id).greedy_draft(call.shared.vocabulary)
            (transcript,) = write_into([text], correct([draft], [call.shared]))
        return (transcript.text, log_probs) if keep_logits else transcript.text

    return transcribe


def _refusing(stock: Callable[..., Any], way_out: str) -> Callable[..., Any]:
    @wraps(stock)
    def refuse(self: Any, *args: Any, **kwargs: Any) -> Any:
        if _has_list(self.asr_model):
            raise EarmarkError(f"cannot bias {type(self).__name__}: use {way_out}")
        return stock(self, *args, **kwargs)

    return refuse
