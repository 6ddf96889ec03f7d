"""Cache-aware streaming. For CTC, NeMo keeps only labels from chunk to chunk, and the spotter needs more."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from earmark.search.attachment import Call, Job
from earmark.search.biaser import Biaser
from earmark.search.spotter import Posteriors
from earmark.search.streams import settled_tokens
from earmark_nemo.decoding import BiasedCTC


class Stream(NamedTuple):
    """It travels on the tensor of labels that the caller hands back with the next chunk."""

    settled: torch.Tensor  # labels
    log_probs: np.ndarray  # of the frames after them


def step(stock_step: Callable[..., Any], decoding: Any, call: Call, args: Any, kwargs: Any) -> tuple[Any, ...]:
    given = inspect.signature(stock_step).bind(*args, **kwargs).arguments
    rows = len(given["processed_signal"])
    if not any(biaser.phrases for biaser in call.peek(rows)):
        if isinstance(decoding, BiasedCTC) and call.waiting:  # NeMo decodes the rows one by one, or not at all
            call.take(rows)
            with decoding.attachment.call([]):
                return stock_step(**given)
        return stock_step(**given)
    if not isinstance(decoding, BiasedCTC):  # a transducer's verifier keeps its stream if it sees that there is one
        return stock_step(**{**given, "previous_hypotheses": given.get("previous_hypotheses") or [None] * rows})
    jobs: list[Job] = decoding.take_jobs(rows) or []
    alone = {"previous_pred_out": None, "return_transcription": False, "return_log_probs": True}
    _, _, *caches, log_probs, lengths = stock_step(**{**given, **alone})
    earlier = given.get("previous_pred_out") or [None] * rows
    labels = [
        _extend(earlier[row], log_probs[row, : lengths[row]], job.biaser, decoding.blank_id)
        for row, job in enumerate(jobs)
    ]
    texts = None
    if given.get("return_transcription", True):
        decode = decoding.stock.ctc_decoder_predictions_tensor
        texts = decoding.finish([decode(path[None], lengths.new_tensor([len(path)]))[0] for path in labels], jobs)
    totals = lengths.new_tensor([len(path) for path in labels])
    return labels, texts, *caches, *((log_probs, totals) if given.get("return_log_probs") else ())


def _extend(earlier: torch.Tensor | None, chunk: torch.Tensor, biaser: Biaser, blank: int) -> torch.Tensor:
    """The corrected labels of a whole stream so far."""
    heard = chunk.detach().float().cpu().numpy()
    begun = Stream(torch.empty(0, dtype=torch.long, device=chunk.device) if earlier is None else earlier, heard[:0])
    settled, log_probs = getattr(earlier, "stream", begun)
    log_probs = np.concatenate([log_probs, heard])
    rewritten, _ = biaser.spot(log_probs, blank)
    best = Posteriors(log_probs if rewritten is None else rewritten, biaser.vocabulary, blank)
    ends = best.spans[:, 1]
    count = settled_tokens(biaser, best.tokens, lambda token: (best.log_probs != log_probs)[ends[token - 1] - 1].any())
    cut = ends[count - 1] if count else 0
    labels = torch.cat([settled, torch.from_numpy(best.path).to(settled)])
    labels.stream = Stream(labels[: len(settled) + cut].clone(), log_probs[cut:])  # type: ignore[attr-defined]
    return labels
