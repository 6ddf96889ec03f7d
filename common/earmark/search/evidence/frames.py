"""Brings what is needed of a CTC head's output from its device to the host."""

from collections.abc import Sequence

import numpy as np
import torch

from earmark.search.evidence.posteriors import ABSENT

# The likeliest tokens of each frame that are copied. With 1,024 simulated pieces, 64 changed one transcript in 300.
KEPT = 128


class HostFrames(Sequence[np.ndarray]):
    """Each utterance's (frames, vocab) log-probabilities, from those of all their frames in a row."""

    def __init__(self, frames: torch.Tensor, lengths: Sequence[int]) -> None:
        frames, self.starts = frames.detach(), np.cumsum([0, *lengths])
        self.vocab_size, self.tokens = frames.shape[1], None
        if self.vocab_size > 2 * KEPT:  # otherwise their numbers would take more room than the other tokens
            frames, tokens = frames.topk(KEPT, sorted=False)
            self.tokens = tokens.int().cpu().numpy()
        self.values = frames.float().cpu().numpy()

    @classmethod
    def of_padded(cls, log_probs: torch.Tensor, lengths: torch.Tensor | None) -> "HostFrames":
        """From (batch, frames, vocab)."""
        rows = (
            list(log_probs)
            if lengths is None
            else [row[:n] for row, n in zip(log_probs, lengths.tolist(), strict=True)]
        )
        return cls(torch.cat(rows), [*map(len, rows)])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> np.ndarray:  # type: ignore[override]
        frames = slice(self.starts[row], self.starts[row + 1])  # past the last row, its IndexError ends a loop
        if self.tokens is None:
            return self.values[frames]
        log_probs = np.full((frames.stop - frames.start, self.vocab_size), ABSENT, np.float32)
        log_probs[np.arange(len(log_probs))[:, None], self.tokens[frames]] = self.values[frames]
        return log_probs
