"""Lists to train with: a few of a batch's own phrases, among distractors.

Section III-C of "How to Recognize New Words" (arXiv 2608.05759), and BaLEEN's dynamic context.
"""

import random
from collections import deque
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)
REMEMBERED = 20_000  # phrases of earlier lists
MAX_WORDS = 5  # that stand for an utterance's keywords, of which the corpus has about three
DRAWS_PER_PLACE = 4  # enough to fill a list, though some draws are spoken and some repeat


class ListSampler(Generic[T]):
    """On average `per_utterance` phrases of each utterance, filled up to `size` with those chosen for other batches.

    A phrase is drawn as a distractor in proportion to how often it was chosen. Were the two drawn differently, how
    common a listed phrase is would tell whether it is spoken, and an adapter would learn to ignore rare ones.
    """

    def __init__(self, per_utterance: float = 3, size: int = 200, seed: int = 0) -> None:
        self.per_utterance, self.size, self.random = per_utterance, size, random.Random(seed)
        self.earlier: deque[T] = deque(maxlen=REMEMBERED)

    def sample(self, spoken: Sequence[Sequence[T]]) -> list[T]:
        """One list for utterances that have these phrases."""
        present = dict.fromkeys(phrase for phrases in spoken for phrase in phrases)
        chosen = _some(self.random, list(present), round(self.per_utterance * len(spoken)))
        drawn = _some(self.random, self.earlier, DRAWS_PER_PLACE * self.size)
        distractors = [phrase for phrase in dict.fromkeys(drawn) if phrase not in present]
        self.earlier.extend(chosen)
        return chosen + distractors[: max(self.size - len(chosen), 0)]


def with_negatives(
    keywords: Sequence[Sequence[str]], negatives: Sequence[Sequence[str]], most: int, draw: random.Random
) -> list[list[str]]:
    """A list for each utterance of a batch: its keywords, and up to `most` of its negatives.

    Their number is uniform on a log scale: short lists teach the most, and long ones must do no harm.
    """
    count, lists = int((most + 2) ** draw.random()) - 1, []
    for own, others in zip(map(dict.fromkeys, keywords), negatives, strict=True):
        lists.append([*own, *_some(draw, [phrase for phrase in dict.fromkeys(others) if phrase not in own], count)])
    return lists


def some_words(text: str, draw: random.Random) -> list[str]:
    """A few of a text's words to stand for its keywords, and rather the long ones."""
    words = text.split()
    return draw.choices(words, [len(word) ** 2 for word in words], k=draw.randint(1, MAX_WORDS)) if words else []


def _some(draw: random.Random, phrases: Sequence[T], most: int) -> list[T]:
    return draw.sample(phrases, min(most, len(phrases)))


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
