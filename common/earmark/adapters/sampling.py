"""Lists to train with: a few of a batch's own phrases, among distractors.

Section III-C of "How to Recognize New Words" (arXiv 2608.05759), and BaLEEN's dynamic context.
"""

import random
from collections import deque
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)
REMEMBERED = 20_000  # phrases of earlier batches


class ListSampler(Generic[T]):
    """On average `per_utterance` phrases of each utterance, or all with None, filled up to `size`."""

    def __init__(self, per_utterance: float | None = 3, size: int = 200, seed: int = 0) -> None:
        self.per_utterance, self.size, self.random = per_utterance, size, random.Random(seed)
        self.earlier: deque[T] = deque(maxlen=REMEMBERED)

    def sample(self, spoken: Sequence[Sequence[T]], distractors: Sequence[T] | None = None) -> list[T]:
        """One list for utterances that have these phrases. By default, distractors come from earlier batches."""
        present = list(dict.fromkeys(phrase for phrases in spoken for phrase in phrases))
        wanted = len(present) if self.per_utterance is None else round(self.per_utterance * len(spoken))
        chosen, absent = self.random.sample(present, min(wanted, len(present))), set(present)
        pool = [
            phrase
            for phrase in dict.fromkeys(self.earlier if distractors is None else distractors)
            if phrase not in absent
        ]
        self.earlier.extend(present if distractors is None else ())
        return chosen + self.random.sample(pool, min(max(self.size - len(chosen), 0), len(pool)))


def find_entries(tokens: Sequence[int], entries: Sequence[Sequence[int]], ends: set[int]) -> list[tuple[int, int, int]]:
    """(start, stop, entry) of the leftmost, longest entries that stop where a word `ends`."""
    numbers = {tuple(entry): number for number, entry in enumerate(entries)}
    longest, found, start = max(map(len, entries), default=0), [], 0
    while start < len(tokens):
        stops = (
            stop for stop in range(start + longest, start, -1) if stop in ends and tuple(tokens[start:stop]) in numbers
        )
        if stop := next(stops, 0):
            found.append((start, stop, numbers[tuple(tokens[start:stop])]))
        start = stop or start + 1
    return found
