"""Fits the judge's weights as a random field over sets of edits that do not overlap.

The loss is the expected number of word errors, with a little of the log-likelihood of the best set, which keeps a
gain close to the log-odds that its edit is right.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from rapidfuzz.distance import Levenshtein
from scipy.optimize import minimize

from earmark.evaluation.words import split_words
from earmark.search.correction import judge
from earmark.search.correction.candidates import Verdict
from earmark.search.correction.result import Correction
from earmark.search.correction.selection import best_set
from earmark.search.correction.weights import COSTS, Weights

FEATURES = Weights._fields  # the columns of a sample
WEIGHED = (Verdict.MADE, Verdict.IN_DRAFT, Verdict.OUTWEIGHED, Verdict.OVERLAPPED)
LIKELIHOOD = 0.2  # its weight beside the expected errors
FALSE_ACCEPT = 0.2  # what a wrong phrase costs, in errors, even where the word was wrong before


class Sample(NamedTuple):
    """One utterance's candidates."""

    words: int
    first: np.ndarray
    stop: np.ndarray
    features: np.ndarray
    errors: np.ndarray  # that each would add
    spoken: np.ndarray


def label(text: str, correction: Correction) -> Sample:
    """Of the candidates that the judge weighed, made or not."""
    candidates, draft = correction.candidates, correction.draft
    rows = np.isin(candidates.verdict, WEIGHED)
    firsts, stops, keys = candidates.first[rows], candidates.stop[rows], np.array(candidates.keys())[rows].tolist()
    said, written, words, errors = split_words(text), draft.reading.text, draft.reading.words, []
    for first, stop, key in zip(firsts, stops, keys, strict=True):
        edited = written[: words[first].start] + key + written[words[stop - 1].stop :]
        errors.append(Levenshtein.distance(said, split_words(edited)))
    spoken = [f" {key} " in f" {text} " or f" {key}'s " in f" {text} " for key in keys]
    added = np.array(errors, float) - Levenshtein.distance(said, split_words(written))
    features = np.array([candidates.features.get(name, np.zeros(len(rows))) for name in FEATURES], float).T[rows]
    return Sample(len(words), firsts, stops, features, added, np.array(spoken, bool))


class Condition:
    """The samples of one kind of list, laid end to end. `caution` multiplies the cost of its wrong edits."""

    def __init__(self, samples: Sequence[Sample], weight: float = 1.0, caution: float = 1.0) -> None:
        offsets = np.cumsum([0, *(sample.words for sample in samples)])
        moved = [s._replace(first=s.first + at, stop=s.stop + at)[1:] for s, at in zip(samples, offsets, strict=False)]
        first, stop, *rest = map(np.concatenate, zip(*moved, strict=True))
        order = np.lexsort((first, stop))
        self.first, self.stop, self.features, self.errors, spoken = (part[order] for part in (first, stop, *rest))
        self.named = dict(zip(FEATURES, self.features.T, strict=True))
        self.weight, self.earlier = weight, np.searchsorted(self.stop, self.first, "right")
        self.unchanged = self.named["unchanged"] > 0
        self.risk = np.where(
            spoken, self.errors, caution * (np.maximum(self.errors, 0) + FALSE_ACCEPT) * ~self.unchanged
        )
        closest = -1e-3 * self.named["distance"]
        self.best = np.zeros(len(order))
        self.best[best_set(self.first, self.stop, np.where(spoken, self.unchanged / 2 - self.errors + closest, -1))] = 1

    def added_errors(self, weights: Weights) -> float:
        return self.errors[best_set(self.first, self.stop, judge.gains(self.named, weights, 1))].sum()


def fit(conditions: Sequence[Condition], names: Sequence[str], likelihood_only: bool = False) -> Weights:
    """The weights of the named features; the others are 0."""
    columns = [FEATURES.index(name) for name in names]
    signs = np.array([-1 if name in COSTS else 1 for name in names])
    features = [condition.features[:, columns] * signs for condition in conditions]
    pooled = np.concatenate(features)
    whiten = np.linalg.inv(np.linalg.cholesky(pooled.T @ pooled / len(pooled) + 1e-6 * np.eye(len(names)))).T

    def loss(point: np.ndarray, risk: float, likelihood: float) -> tuple[float, np.ndarray]:
        total, gradient = 1e-3 * point @ point, 2e-3 * point
        for condition, x in zip(conditions, features, strict=True):
            gain = x @ (whiten @ point)
            log_sum, chances = _marginals(condition.earlier, gain)
            covariance = (_marginals(condition.earlier, gain + 1e-4 * condition.risk)[1] - chances) / 1e-4
            total += condition.weight * (
                risk * chances @ condition.risk + likelihood * (log_sum - gain @ condition.best)
            )
            gradient += condition.weight * (risk * covariance + likelihood * (chances - condition.best)) @ x @ whiten
        return total, gradient

    point = np.zeros(len(names))
    for stage in [(0, 1), (1, LIKELIHOOD)][: 1 if likelihood_only else 2]:
        point = minimize(loss, point, stage, "L-BFGS-B", jac=True, options={"ftol": 1e-6}).x
    return Weights(**dict(zip(names, (whiten @ point).round(2).tolist(), strict=True)))


def boldest(weights: Weights, condition: Condition, allowed_errors: float) -> Weights:
    """The weights with the highest constant that adds at most that many errors."""
    raised = (weights._replace(constant=round(weights.constant + step / 20, 2)) for step in range(60, -100, -1))
    return next(option for option in raised if condition.added_errors(option) <= allowed_errors)


@njit
def _marginals(earlier: np.ndarray, gain: np.ndarray) -> tuple[float, np.ndarray]:
    """ln of the sum over all sets of exp(total gain), and the chance of each candidate."""
    sums = np.zeros(len(gain) + 1)
    for i in range(len(gain)):
        sums[i + 1] = np.logaddexp(sums[i], sums[earlier[i]] + gain[i])
    reached, chances = np.zeros(len(gain) + 1), np.zeros(len(gain))
    reached[-1] = 1
    for i in range(len(gain) - 1, -1, -1):
        chances[i] = reached[i + 1] * np.exp(sums[earlier[i]] + gain[i] - sums[i + 1])
        reached[earlier[i]] += chances[i]
        reached[i] += reached[i + 1] - chances[i]
    return sums[-1], chances
