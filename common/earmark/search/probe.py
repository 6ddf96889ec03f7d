"""Finds where one phrase came closest to being written, while a transcript is being made."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from earmark.search import judge, spotter, verifier
from earmark.search.constants import PROPOSER, SPOTTER
from earmark.search.draft import Candidates, Draft
from earmark.search.lattice import spelling_costs
from earmark.search.trie import pack

CHECKED = 8  # places that the decoder is asked about
ANY_LOSS = 80.0  # about the most that single precision can hold


class Miss(NamedTuple):
    gain: float  # in nats; an edit needs more than 0, and more than any that overlaps it
    heard: str
    word: int  # the first one's place in the transcript
    factor: float  # by which the phrase's share of the list would have to grow to make the gain 0


class Probe:
    def __init__(self, phrase: str) -> None:
        self.phrase, self.misses = phrase, list[Miss]()

    def in_posteriors(self, posteriors: spotter.Posteriors, draft: Draft, strength: float) -> None:
        if len(draft):
            (first, stop, form), (starts, stops) = self._everywhere(draft), posteriors.windows
            keys = pack([draft.index.keys[number].encode() for number in form])
            costs = spelling_costs(posteriors.frames, *keys, starts[first], stops[stop - 1], ANY_LOSS)
            self._note(
                draft,
                *spotter.describe(posteriors, draft, Candidates(first, stop, form), costs, True),
                SPOTTER,
                strength,
            )

    def in_decoder(
        self,
        draft: Draft,
        tokenize: verifier.Tokenize,
        losses: verifier.Losses,
        weights: judge.Weights,
        strength: float,
    ) -> None:
        if len(draft):
            candidates, features = judge.describe(draft, self._everywhere(draft), any_sound=True)
            likeliest = np.argsort(-judge.gains(features, PROPOSER, strength))[:CHECKED]
            candidates, features = candidates.only(likeliest), features[likeliest]
            verifier.check(draft, candidates, features, tokenize, losses)
            self._note(draft, candidates, features, weights, strength)

    def _everywhere(self, draft: Draft) -> Candidates:
        forms = np.flatnonzero(draft.index.owners == draft.index.texts.index(self.phrase))
        spans = [
            (first, stop)
            for first in range(len(draft))
            for stop in range(first + 1, min(first + draft.max_words, len(draft)) + 1)
        ]
        return Candidates(*np.array([(*span, form) for span in spans for form in forms]).T)

    def _note(
        self, draft: Draft, candidates: Candidates, features: np.ndarray, weights: judge.Weights, strength: float
    ) -> None:
        gains = judge.gains(features, weights, strength)
        if len(gains) and gains.max() > -ANY_LOSS:
            gain, (first, stop, _) = gains.max(), (int(column[gains.argmax()]) for column in candidates)
            self.misses.append(Miss(gain, draft.text(first, stop), first, math.exp(-gain / (strength * weights.share))))


PROBE: ContextVar[Probe | None] = ContextVar("probe", default=None)


@contextmanager
def probing(phrase: str) -> Iterator[Probe]:
    """The phrase must be in the list, spelled as it is there."""
    probe = Probe(phrase)
    token = PROBE.set(probe)
    try:
        yield probe
    finally:
        PROBE.reset(token)
