"""The samples of one model, corpus and kind of list, and what a judge would do to them."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from benchmarks.fitting.samples import Effect, Sample
from benchmarks.fitting.training import Table
from earmark.search.correction import judge
from earmark.search.correction.recording import MIN_CHANCE, NOTHING, Context, Support, hear
from earmark.search.correction.selection import best_set, worth_of
from earmark.search.correction.weighing import drafted_chances, is_outdone

WHOLE = 10**6  # utterances of a recording


class Pool:
    def __init__(self, samples: Sequence[Sample], weight: float) -> None:
        self.samples, self.weight = samples, weight
        names = {name for sample in samples for name in sample.features}
        self.features = {
            name: np.concatenate(
                [each.features.get(name, np.zeros(len(each.outcomes), np.float32)) for each in samples]
            )
            for name in names
        }
        self.outcomes = np.concatenate([sample.outcomes for sample in samples])
        self.effects = Effect(*np.concatenate([sample.effects for sample in samples]).T)
        self.edges = np.cumsum([0, *(len(sample.outcomes) for sample in samples)]).tolist()
        self.mentions = [mention for sample in samples for mention in sample.mentions]
        self.is_drafted = self.features["unchanged"] > 0
        self.is_open = np.ones(len(self.outcomes), bool)  # whether each passes its screen

    @property
    def has_recordings(self) -> bool:
        return self.samples[0].recording is not None

    def table(self, rows: np.ndarray) -> Table:
        return Table(self.features, self.outcomes, np.full(len(rows), self.weight)).where(rows & ~self.is_drafted)

    def table_in_recordings(self, logits: np.ndarray, length: int, share: float) -> tuple[Table, np.ndarray]:
        """The rows that go on to the second network, and their logits. Their runs are settled, so any will do."""
        hopeful, contexts = self.contexts(logits, length)
        rows = hopeful & ~is_outdone(contexts) & ~self.is_drafted
        outcomes = np.where((self.effects.is_spoken > 0) & (self.effects.broken == 0), judge.RIGHT, self.outcomes)
        whole = Table({**self.features, **contexts}, outcomes, np.full(len(rows), self.weight * share))
        return whole.where(rows), logits[rows]

    def contexts(self, logits: np.ndarray, length: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The hopeful rows by a mask, and their features in recordings of that many utterances."""
        chances = np.where(self.is_drafted, drafted_chances(self.features["commonness"]), judge.chances(logits))
        hopeful, columns = self.is_open & (chances >= MIN_CHANCE), np.zeros((len(chances), len(Context._fields)))
        for numbers in self._recordings(length):
            rows = [[i for i in range(*self.edges[n : n + 2]) if hopeful[i]] for n in numbers]
            possible = [[self.mentions[i]._replace(chance=float(chances[i])) for i in own] for own in rows]
            heard = [hear(self.samples[n].words, own) for n, own in zip(numbers, possible, strict=True)]
            support = Support(NOTHING.joined(heard))
            for own, mentions, draft in zip(rows, possible, heard, strict=True):
                columns[own] = list(support.contexts(mentions, draft)) or 0
        return hopeful, dict(zip(Context._fields, columns.T.astype(np.float32), strict=True))

    def logits(self, fitted: judge.Judge, length: int) -> np.ndarray:
        logits = fitted.alone(self.features, np.arange(len(self.outcomes)))
        hopeful, contexts = self.contexts(logits, length)
        logits[hopeful] += fitted.in_recording({**self.features, **contexts}, hopeful)
        logits[is_outdone(contexts), judge.RIGHT] = -np.inf
        return logits

    def made(self, logits: np.ndarray) -> np.ndarray:
        """The rows that would be edits."""
        gaining, made = self.is_open & (self.is_drafted | (judge.gains(logits) > 0)), []
        worth = worth_of(judge.chances(logits), self.features)
        for start, end in pairwise(self.edges):
            rows = np.flatnonzero(gaining[start:end]) + start
            if len(rows):
                first, stop = np.array([self.mentions[row][:2] for row in rows]).T
                order = np.lexsort((first, stop))
                made += rows[order][best_set(first[order], stop[order], worth[rows[order]])].tolist()
        return np.array([row for row in made if not self.is_drafted[row] or self.features["derived"][row]], int)

    def summary(self, logits: np.ndarray) -> str:
        made = self.made(logits)
        fixed, broken, keywords, errors = (int(column[made].sum()) for column in self.effects[1:])
        spoken, missed = np.sum([sample.keywords for sample in self.samples], axis=0)
        is_spoken, is_sure = self.effects.is_spoken[made] > 0, judge.chances(logits[made]) >= 0.9
        return (
            f"fixed {fixed}, broken {broken}, errors {errors:+}, keywords missed {(missed - keywords) / spoken:.1%}, "
            f"right {is_spoken.sum()} of {len(made)}, and {is_spoken[is_sure].sum()} of {is_sure.sum()} sure ones"
        )

    def _recordings(self, length: int) -> Iterator[list[int]]:
        for _, group in groupby(range(len(self.samples)), lambda number: self.samples[number].recording or number):
            numbers = list(group)
            yield from (numbers[start : start + length] for start in range(0, len(numbers), length))


def joined(tables: Sequence[Table], names: Sequence[str]) -> Table:
    """A feature that a kind of evidence lacks is 0."""
    features = {
        name: np.concatenate([each.features.get(name, np.zeros(len(each.outcomes), np.float32)) for each in tables])
        for name in names
    }
    return Table(features, *(np.concatenate(column) for column in list(zip(*tables, strict=True))[1:]))
