"""The features that only the candidates which pass the screen are worth. The judge's networks read them."""

from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from earmark.phrases.endings import PLURAL
from earmark.search.correction.candidates import Candidates
from earmark.search.correction.draft import MAX_RARITY, running_total
from earmark.search.kernels import kernel

ODD = 15.0  # nats. A draft's word that is rarer than this is more often a mistake than not.
MAX_SHARED = 4  # letters at either end that count


class _Words(NamedTuple):
    """How the words that a candidate brings compare with those that it replaces."""

    letter_distance: float  # between 0 and 1, without the spaces
    same_letters: float  # only the spaces differ
    shared_start: float
    shared_end: float
    gained_letters: float  # as a share of the longer
    lost_letters: float
    added_words: float
    replaced_commonest: float  # the rarity of one word
    replaced_rarest: float
    replaced_unseen: float  # one of them is in no frequency table
    unseen: float
    neighbor_rarity: float  # of the rarer word beside them, which may be a piece of the same mistake
    capital: float  # 1 if the model took them for a name, -1 if not, and 0 if that cannot be told


def detail(candidates: Candidates) -> None:
    """Add them for the open candidates that would change something."""
    draft, index, changes = candidates.draft, candidates.index, candidates.changes
    rows = np.flatnonzero(candidates.is_open & ~candidates.is_unchanged)
    if not len(rows):
        return
    rarities = np.diff(draft.total_rarity(index.language))
    of_words = rarities.tolist()
    columns = np.zeros((len(_Words._fields), len(candidates)))
    columns[:, rows] = np.array([_compare(candidates, row, of_words) for row in rows.tolist()]).T

    is_listed = np.zeros(len(draft), bool)
    for row in np.flatnonzero(candidates.is_unchanged).tolist():
        is_listed[candidates.first[row] : candidates.stop[row]] = True
    listed, odd = running_total(is_listed), running_total(rarities > ODD)
    odd_elsewhere = odd[-1] - (odd[changes.stop] - odd[changes.first])
    regrets = np.zeros((2, len(candidates)))
    fits = np.array([candidates.features[name][rows] for name in ("root_loss", "distance")])
    phrases = index.owners[candidates.form[rows]]
    regrets[:, rows] = run_regrets(candidates.first[rows], candidates.stop[rows], phrases, fits)
    candidates.features.update(
        zip(_Words._fields, columns, strict=True),
        loss_regret=regrets[0],
        distance_regret=regrets[1],
        replaces_listed=listed[changes.stop] > listed[changes.first],
        odd_draft=np.sqrt(odd_elsewhere / (len(draft) + 10)),
        derived=index.is_derived[candidates.form],
        plural=candidates.ending == PLURAL,
        verb_ending=candidates.ending > PLURAL,
    )


@kernel
def run_regrets(first: np.ndarray, stop: np.ndarray, phrase: np.ndarray, fits: np.ndarray) -> np.ndarray:
    """By how much each of the (measures, candidates) is worse than on the best other run there for the same phrase.

    It is 0 with no such run, and below 0 on the best. So "a conco" is told from "the gravana", which takes a word
    too many.
    """
    order, best = np.argsort(first, kind="mergesort"), np.full(fits.shape, np.inf)
    for place, one in enumerate(order):
        for other in order[place + 1 :]:
            if first[other] >= stop[one]:
                break
            if phrase[one] == phrase[other] and (first[one] != first[other] or stop[one] != stop[other]):
                best[:, one] = np.minimum(best[:, one], fits[:, other])
                best[:, other] = np.minimum(best[:, other], fits[:, one])
    return np.where(np.isinf(best), 0.0, fits - best)


def _compare(candidates: Candidates, row: int, rarities: list[float]) -> _Words:
    draft, table, changes = candidates.draft, candidates.index.frequencies, candidates.changes
    first, stop = int(changes.first[row]), int(changes.stop[row])
    old_words, new_words = draft.key(first, stop).split(), changes.keys[row].split()
    old, new = "".join(old_words), "".join(new_words)
    longer = max(len(old), len(new))
    replaced = [rarity for rarity in rarities[first:stop] if rarity] or [MAX_RARITY]  # an "'s" has none
    return _Words(
        letter_distance=Levenshtein.normalized_distance(old, new),
        same_letters=old == new,
        shared_start=min(Prefix.similarity(old, new), MAX_SHARED),
        shared_end=min(Postfix.similarity(old, new), MAX_SHARED),
        gained_letters=(longer - len(old)) / longer,
        lost_letters=(longer - len(new)) / longer,
        added_words=max(len(new_words) - len(old_words), 0),
        replaced_commonest=min(replaced),
        replaced_rarest=max(replaced),
        replaced_unseen=bool(table) and any(word not in table for word in old_words),
        unseen=bool(table) and any(word not in table for word in new_words),
        neighbor_rarity=max([ODD / 2, *rarities[max(first - 1, 0) : first], *rarities[stop : stop + 1]]),
        capital=max(draft.capitals[first:stop], key=lambda capital: (capital > 0, capital == 0)),
    )
