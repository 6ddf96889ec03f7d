"""Chooses among judged candidates: those worth a closer look, and then those to make."""

import numpy as np

from earmark.search.correction import judge
from earmark.search.correction.candidates import Candidates, Verdict
from earmark.search.correction.draft import Draft
from earmark.search.kernels import kernel
from earmark.search.lexicon.index import Index

# On dev, almost no edit that would be made has lower prospects than this, or a lower rank.
MIN_PROSPECT, KEPT_PER_WORD, MIN_KEPT = -5.5, 0.5, 6
TIE = 1e-3  # the gain and the worth of a phrase that the draft has
PER_DISTANCE = 0.5  # of two likely phrases the nearer in sound wins, as a decoder favors the one it knows
DESCRIBED_PER_KEPT = 10  # a walk ranks its finds only roughly, so it hands on more than may pass


def max_kept(draft: Draft, breadth: float) -> int:
    """How many candidates of one draft may pass a screen."""
    return int(breadth * max(MIN_KEPT, KEPT_PER_WORD * len(draft)))


def roughly_best(
    draft: Draft, index: Index, found: np.ndarray, screen: str, breadth: float, **known: np.ndarray
) -> np.ndarray:
    """Which of a walk's rows of (first, stop, form) are worth describing, by the features that cost nothing."""
    count = DESCRIBED_PER_KEPT * max_kept(draft, breadth)
    if len(found) <= count:
        return np.ones(len(found), bool)
    first, stop, form = found[:, :3].T.astype(np.int64)
    rarity, characters = draft.total_rarity(index.language), draft.total_characters
    length = np.log(characters[stop] - characters[first])
    features = {
        "length": length,
        "replaced_length": length,
        "replaced_rarity": rarity[stop] - rarity[first],
        "extra_words": (stop - first) * (index.max_words == 1),
        **known,
    }
    weights = {name: judge.fitted().screens[screen][name] for name in features}
    rough = judge.prospects({**features, "favor": index.favors(form)}, weights)
    return rough >= np.partition(rough, -count)[-count]


def prune(candidates: Candidates, screen: str, breadth: float) -> None:
    """Close all but the likeliest, by one of the judge's screens. Ties do not depend on the order of the list."""
    prospects = judge.prospects(candidates.features, judge.fitted().screens[screen]) + candidates.boldness
    candidates.features["prospects"] = prospects
    candidates.gain, keys, kept = prospects.copy(), candidates.keys, candidates.is_unchanged
    hopeful = np.flatnonzero(candidates.is_open & ~kept & (prospects > breadth * MIN_PROSPECT)).tolist()
    hopeful.sort(key=lambda i: (-prospects[i], candidates.first[i], candidates.stop[i], keys[i]))
    kept[hopeful[: max_kept(candidates.draft, breadth)]] = True
    candidates.close(~kept, Verdict.PRUNED)


def select(candidates: Candidates) -> list[int]:
    """Close every candidate, and return the rows to make, in order: the likeliest set that gains and has no overlap.

    Overlap is in tokens, since two words can share one. A phrase that the draft has competes, but is no edit.
    """
    candidates.close(candidates.gain <= 0, Verdict.OUTWEIGHED)
    rows, reading = np.flatnonzero(candidates.is_open).tolist(), candidates.draft.reading
    if not rows:
        return []
    firsts, stops = reading.firsts[candidates.first], reading.stops[candidates.stop - 1]
    rows.sort(key=lambda i: (stops[i], firsts[i], candidates.keys[i]))
    chosen, worth = np.zeros(len(candidates), bool), worth_of(candidates.chance, candidates.features)
    chosen[np.array(rows)[best_set(firsts[rows], stops[rows], worth[rows])]] = True
    candidates.close(~chosen, Verdict.OVERLAPPED)
    candidates.close(candidates.is_unchanged, Verdict.IN_DRAFT)
    candidates.close(chosen, Verdict.MADE)
    return [i for i in rows if candidates.verdict[i] == Verdict.MADE]


def worth_of(chances: np.ndarray, features: judge.Features) -> np.ndarray:
    """A phrase that the draft has gives way to any edit that gains, as the judge knew of it when it weighed that."""
    return np.where(features["unchanged"], TIE, 2 * TIE + chances * np.exp(-PER_DISTANCE * features["distance"]))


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
