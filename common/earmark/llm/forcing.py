"""Teacher forcing for a speech LLM, which hears the audio once and keeps its keys and values."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from earmark.search.evidence.attention import Continuation


@contextmanager
def repeatable() -> Iterator[None]:
    """VibeVoice's audio encoder adds random noise, and must hear the same in every pass."""
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(0)
        yield


@torch.inference_mode()
def teacher_force(model: Any, inputs: Mapping[str, Any], continuations: Sequence[Continuation]) -> list[torch.Tensor]:
    """Every prefix starts with the request's own tokens, and is the start of the longest one.

    The longest goes first, so the cache only has to be cut back from one question to the next.
    """
    request = inputs["input_ids"]
    order = sorted(range(len(continuations)), key=lambda i: -len(continuations[i].prefix))

    def keep_last(_: Any, arguments: tuple[torch.Tensor]) -> tuple[torch.Tensor]:
        """Logits for every position of the request would take gigabytes."""
        return (arguments[0][:, -1:],)

    with repeatable(), model.get_output_embeddings().register_forward_pre_hook(keep_last):
        embedded = {"input_ids": None} if "inputs_embeds" in inputs else {}
        cache = model(**{**inputs, **embedded}, use_cache=True).cache
        drafted = continuations[order[0]].prefix[request.shape[1] : -1]
        if drafted:
            model(input_ids=request.new_tensor([drafted]), cache=cache, use_cache=True)

    scores = {}
    for i in order:
        _, prefix, tokens = continuations[i]
        if surplus := cache.get_seq_length() - (len(prefix) - 1):
            cache.crop(-surplus)
        logits = model(input_ids=request.new_tensor([[prefix[-1], *tokens[:-1]]]), cache=cache, use_cache=True).logits
        scores[i] = logits[0].float().log_softmax(-1)[range(len(tokens)), tokens].cpu()
    return [scores[i] for i in range(len(continuations))]
