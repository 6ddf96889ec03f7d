"""Test lists by the protocol of Le et al. 2021: an utterance's rare words among random other ones."""

import random
from collections.abc import Iterable, Sequence

from earmark.errors import EarmarkError
from earmark.evaluation.words import split_words


class ListBuilder:
    """Draws from a pool. A list depends on the seed and the utterance, not on the order of the pool or the rows."""

    def __init__(self, pool: Iterable[str], seed: int = 0) -> None:
        self.pool = sorted({phrase.casefold(): phrase for phrase in sorted(pool)}.values())
        self.seed = seed

    def build(self, text: str, keywords: Sequence[str], distractors: int, at_most: bool = False) -> list[str]:
        """The keywords and that many phrases which are not spoken, sorted so that their place tells nothing."""
        spoken = f" {' '.join(split_words(' '.join([text, *keywords])))} "
        draw = random.Random(f"{self.seed} {text}")
        drawn: list[str] = []
        moved: dict[int, int] = {}  # a shuffle that stops early, so a longer list holds every shorter one
        for i in range(len(self.pool)):
            if len(drawn) == distractors:
                break
            j = draw.randrange(i, len(self.pool))
            phrase, moved[j] = self.pool[moved.get(j, j)], moved.get(i, i)
            if f" {' '.join(split_words(phrase))} " not in spoken:
                drawn.append(phrase)
        if len(drawn) < distractors and not at_most:
            raise EarmarkError(f"{distractors} distractors were asked for, and the pool has {len(drawn)} to give")
        return sorted({*keywords, *drawn})
