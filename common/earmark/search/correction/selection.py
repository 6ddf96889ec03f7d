"""Chooses among judged candidates: those worth a question to a decoder, and then those to make."""

import numpy as np

from earmark.search.correction import judge
from earmark.search.correction.candidates import Candidates, Verdict
from earmark.search.correction.draft import Draft
from earmark.search.correction.weights import PROPOSER
from earmark.search.kernels import kernel

# On dev-other, almost no right edit has a lower gain than this before the decoder is asked, or a lower rank.
MIN_PROSPECT, QUESTIONS_PER_WORD, MIN_QUESTIONS = -6.0, 0.5, 6


def max_questions(draft: Draft, breadth: float) -> int:
    """How many candidates of one draft a decoder is asked about."""
    return int(breadth * max(MIN_QUESTIONS, QUESTIONS_PER_WORD * len(draft)))


def prune(candidates: Candidates, strength: float, breadth: float) -> None:
    """Close all but the likeliest, by what is known of them so far. Ties do not depend on the order of the list."""
    candidates.gain = prospects = judge.gains(candidates.features, PROPOSER, strength)
    keys, kept = candidates.keys(), candidates.is_unchanged
    hopeful = np.flatnonzero(candidates.is_open & ~kept & (prospects > breadth * MIN_PROSPECT)).tolist()
    hopeful.sort(key=lambda i: (-prospects[i], candidates.first[i], candidates.stop[i], keys[i]))
    kept[hopeful[: max_questions(candidates.draft, breadth)]] = True
    candidates.close(~kept, Verdict.PRUNED)


def select(candidates: Candidates) -> list[int]:
    """Close every candidate, and return the rows to make, in order: the set without overlap that gains the most.

    Overlap is in tokens, since two words can share one. A phrase that the draft has competes, but is no edit.
    """
    candidates.close(candidates.gain <= 0, Verdict.OUTWEIGHED)
    rows, reading = np.flatnonzero(candidates.is_open).tolist(), candidates.draft.reading
    if not rows:
        return []
    firsts, stops = reading.firsts[candidates.first], reading.stops[candidates.stop - 1]
    rows.sort(key=lambda i: (stops[i], firsts[i], candidates.index.keys[candidates.form[i]]))
    chosen = np.zeros(len(candidates), bool)
    chosen[np.array(rows)[best_set(firsts[rows], stops[rows], candidates.gain[rows])]] = True
    candidates.close(~chosen, Verdict.OVERLAPPED)
    candidates.close(candidates.is_unchanged, Verdict.IN_DRAFT)
    candidates.close(chosen, Verdict.MADE)
    return [i for i in rows if candidates.verdict[i] == Verdict.MADE]


@kernel
def best_set(first: np.ndarray, stop: np.ndarray, gain: np.ndarray) -> list[int]:
    """The spans, sorted by their stops, that do not overlap and have the highest total gain."""
    best, earlier = np.zeros(len(gain) + 1), np.searchsorted(stop, first, "right")
    for i in range(len(gain)):
        best[i + 1] = max(best[i], best[earlier[i]] + gain[i])
    chosen, i = [], len(gain)
    while i:
        if best[i] > best[i - 1]:
            chosen.append(i - 1)
            i = earlier[i - 1]
        else:
            i -= 1
    return chosen[::-1]
