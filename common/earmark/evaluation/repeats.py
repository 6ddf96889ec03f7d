"""For transcribing the same audio several times, with other lists or options."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from earmark.recognizer import Recognizer

REMEMBERED = 8  # stretches of audio: four minutes


@contextmanager
def encoding_once(recognizer: Recognizer) -> Iterator[None]:
    """In the meantime, an encoder that is given the same tensors again returns what it did before."""
    encoders = [each.backend.encoder for each in (recognizer, recognizer.filter) if each and each.backend.encoder]
    with ExitStack() as stack:
        for encoder in encoders:
            stack.callback(setattr, encoder, "forward", encoder.forward)
            encoder.forward = _remembering(encoder.forward)
        yield


@contextmanager
def changed_options(recognizer: Recognizer, **changes: Any) -> Iterator[None]:
    attachment = recognizer.backend.attachment
    before, attachment.options = attachment.options, attachment.options.updated(changes)
    try:
        yield
    finally:
        attachment.options = before


def _remembering(forward: Any) -> Any:
    seen: list[tuple[list[torch.Tensor], Any]] = []

    def remembering(*args: Any, **kwargs: Any) -> Any:
        tensors = [value for value in (*args, *kwargs.values()) if isinstance(value, torch.Tensor)]
        for earlier, output in seen:
            if len(earlier) == len(tensors) and all(map(torch.equal, earlier, tensors)):
                return output
        seen[:] = [*seen[1 - REMEMBERED :], (tensors, forward(*args, **kwargs))]
        return seen[-1][1]

    return remembering
