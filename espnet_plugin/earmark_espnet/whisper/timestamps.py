"""Whisper's timestamp tokens: where they may stand, and how far into the audio a decode says that it came.

A segment is a start time, its text and an end time. Whisper skips less speech when it has to account for the time.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch

FRAME = 0.02  # seconds from one timestamp token to the next, and between the encoder's frames
LATEST_START = 50  # frames: the first segment starts within a second, as in Whisper's own code
MIN_REST = 0.3  # seconds. Less holds no word, and Whisper would make one up for it.


class Timestamps(NamedTuple):
    first: int  # the token of time 0; those of later times follow it
    eos: int

    def constrain(self, logits: torch.Tensor, entries: torch.Tensor, written: Sequence[Sequence[int]]) -> None:
        """Rule out, in (hypotheses, vocab) logits, what cannot follow each hypothesis's tokens.

        `entries` has the (hypotheses, any) logits of a dynamic vocabulary, which count as text.
        """
        for row, its_entries, tokens in zip(logits, entries, written, strict=True):
            if not tokens:
                row[: self.first] = row[self.first + LATEST_START + 1 :] = its_entries[:] = -torch.inf
            elif tokens[-1] < self.first:  # within a segment, which must have a length
                row[self.first : self._latest(tokens) + 1] = -torch.inf
            elif len(tokens) == 1 or tokens[-2] >= self.first:  # a segment has just started
                row[self.first :] = -torch.inf
            else:  # one has just ended
                row[: self.eos] = row[self.first : tokens[-1]] = its_entries[:] = -torch.inf
        texts = [part for part in (logits[:, : self.first], entries) if part.shape[1]]
        # The chance of a time is spread over many tokens, so they count together.
        is_time = logits[:, self.first :].logsumexp(1) > torch.stack([part.amax(1) for part in texts]).amax(0)
        for part in texts:
            part.masked_fill_(is_time[:, None], -torch.inf)

    def finished(self, tokens: list[int], seconds: float) -> tuple[list[int], float | None]:
        """The tokens to keep of a window that lasts that many seconds, and the second to go on from, if before its end.

        Whisper says that there is more to hear by starting a segment that it does not end.
        """
        starts = [i for i in range(1, len(tokens)) if min(tokens[i - 1], tokens[i]) >= self.first]
        if not starts or tokens[-2] < self.first <= tokens[-1]:
            return tokens, None
        last_end = (tokens[starts[-1] - 1] - self.first) * FRAME
        return (tokens[: starts[-1]], last_end) if last_end < seconds - MIN_REST else (tokens, None)

    def _latest(self, tokens: Sequence[int]) -> int:
        return next((token for token in reversed(tokens) if token >= self.first), self.first)
