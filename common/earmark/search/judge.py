"""Weighs candidate edits, and picks the best ones that do not overlap.

An edit's gain is its reward less its cost. The reward says how likely the phrase is, and how unlikely the words
that it replaces. The cost says how much worse the phrase fits the audio.
"""

import math
from typing import NamedTuple

import numpy as np

from earmark.phrases.sounds import GAP_COSTS, SWAP_COSTS, pronounce
from earmark.search.draft import RAREST, Candidates, Draft, Edit
from earmark.search.kernels import kernel
from earmark.search.soundalike import distances
from earmark.search.trie import pack

COMMON = 12.0  # nats. A model knows words that are more frequent than this, so listing one tells it little.
# At any strength, an edit must keep some of the sounds that it replaces. On dev-other, 99% of right edits do.
MAX_DISTANCE, MAX_DISTANCE_PER_SOUND = 0.5, 0.55
TIE = 1e-3  # the least gain of a phrase that the model wrote itself


class Weights(NamedTuple):
    """What a unit of each feature adds to the reward or the cost, in nats."""

    constant: float = 0.0
    share: float = 0.0  # ln of the phrase's share of the list
    replaced_rarity: float = 0.0
    length: float = 0.0  # ln of the phrase's characters: a long one seldom fits by chance
    replaced_length: float = 0.0
    rarity: float = 0.0  # of the words that it brings
    commonness: float = 0.0
    anchors: float = 0.0  # the square root of the rarity of the phrase's words that are already there
    extra_words: float = 0.0  # how many more words are replaced than written
    unchanged: float = 0.0  # the model wrote this very phrase
    support: float = 0.0  # the model wrote another rare phrase of the list, so the list is about this recording
    # The costs:
    distance: float = 0.0  # between the sounds
    root_loss: float = 0.0  # about the square root of the log-probability lost: models are too sure of themselves
    joined: float = 0.0  # CTC: the square root of the loss from dropping the boundaries between words
    doubt: float = 0.0  # CTC: the square root of the best path's own cost. Where that is high, much else fits too.


FIELDS = {name: i for i, name in enumerate(Weights._fields)}
COSTS = FIELDS["distance"]


def describe(
    draft: Draft, candidates: Candidates, losses: np.ndarray | None = None, any_sound: bool = False
) -> tuple[Candidates, np.ndarray]:
    """The candidates that may be made at all, and their features."""
    index, count = draft.index, len(candidates.form)
    keys = [index.keys[form] for form in candidates.form.tolist()]
    first, stop, changed = _differences(draft, candidates, keys)
    numbers: dict[tuple[str, str], int] = {}
    which = np.array([numbers.setdefault(pair, len(numbers)) for pair in zip(changed, keys, strict=True)], np.int64)
    length, words, rarity, commonness = np.array([_of_key(draft, *pair) for pair in numbers]).reshape(-1, 4)[which].T
    sounds, edges = pack(pronounce([part for part, _ in numbers]))
    said, heard = edges[[which, which + 1],], draft.sound_edges[[first, stop],]
    distance = distances(sounds, said, draft.sounds, heard, SWAP_COSTS, GAP_COSTS)
    same = np.zeros(count, bool)
    for i in np.flatnonzero(distance <= MAX_DISTANCE).tolist():
        same[i] = draft.key(first[i], stop[i]) == changed[i]
    telling, replaced = same & (commonness == 0), draft.total_rarity[stop] - draft.total_rarity[first]
    others = stop[telling].min(initial=len(draft)) <= candidates.first, first[telling].max(initial=0) >= candidates.stop

    features = np.zeros((count, len(FIELDS)))
    features.T[: COSTS + 1] = (
        np.ones(count),
        index.shares[candidates.form],
        replaced,
        length,
        np.log(draft.total_characters[stop] - draft.total_characters[first]),
        rarity,
        commonness,
        np.sqrt(np.maximum(draft.total_rarity[candidates.stop] - draft.total_rarity[candidates.first] - replaced, 0)),
        np.maximum(draft.total_words[stop] - draft.total_words[first] - words, 0),
        same,
        others[0] | others[1],
        distance * ~same,
    )
    if losses is not None:
        set_losses(features, losses)
    longer = np.maximum(said[1] - said[0], heard[1] - heard[0])
    allowed = draft.whole[candidates.first] & (any_sound | (distance <= MAX_DISTANCE + MAX_DISTANCE_PER_SOUND * longer))
    for i in np.flatnonzero(candidates.form >= len(index.texts)).tolist():  # "it" must not become "i t", and so "IT"
        own = index.keys[index.owners[candidates.form[i]]]
        allowed[i] &= own == keys[i] or own != draft.key(candidates.first[i], candidates.stop[i])
    return candidates.only(allowed), features[allowed]


def _differences(draft: Draft, candidates: Candidates, keys: list[str]) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """What each candidate would change, without the words that are already right at its ends.

    "Anna Karenina" is no better a fit for "Anna Petrovna" than "Karenina" is for "Petrovna".
    """
    first, stop, changed = candidates.first.copy(), candidates.stop.copy(), list(keys)
    for i, key in enumerate(keys if draft.index.max_words > 1 else ()):
        words, start, end = key.split(), int(first[i]), int(stop[i])
        if len(words) > 1 and draft.key(start, end) != key:
            while min(len(words), end - start) > 1 and words[0] == draft.keys[start] and draft.whole[start + 1]:
                words, start = words[1:], start + 1
            while min(len(words), end - start) > 1 and words[-1] == draft.keys[end - 1]:
                words, end = words[:-1], end - 1
            first[i], stop[i], changed[i] = start, end, " ".join(words)
    return first, stop, changed


def _of_key(draft: Draft, changed: str, whole: str) -> tuple[float, int, float, float]:
    surprisals = [draft.index.surprisal(word) for word in changed.split()]
    total = sum(surprisals) if changed is whole else draft.index.surprisal(whole)
    rarity = sum(min(word, RAREST) for word in surprisals)
    return math.log(len(changed) or 1), len(surprisals), rarity, max(COMMON - total, 0.0)


def unchanged(features: np.ndarray) -> np.ndarray:
    return features[:, FIELDS["unchanged"]] > 0


def set_losses(features: np.ndarray, losses: np.ndarray) -> None:
    features[:, FIELDS["root_loss"]] = np.copysign(np.sqrt(np.abs(losses) + 1) - 1, losses)


def reward_and_cost(features: np.ndarray, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
    terms = features * weights
    return terms[:, :COSTS].sum(1), terms[:, COSTS:].sum(1)


def gains(features: np.ndarray, weights: Weights, strength: float) -> np.ndarray:
    reward, cost = reward_and_cost(features, weights)
    gain = reward + (strength - 1) * np.maximum(reward, 0) - cost
    return np.where(unchanged(features), np.maximum(gain, TIE), gain)


def choose(draft: Draft, candidates: Candidates, gain: np.ndarray) -> list[Edit]:
    """The edits with the highest total gain, in order. A phrase that was already right competes, but is no edit."""
    keys, good = draft.index.keys, gain > 0
    edits = map(Edit, *(column.tolist() for column in candidates.only(good)), gain[good].tolist())
    ordered = sorted(edits, key=lambda edit: (edit.stop, edit.first, keys[edit.form]))  # ties ignore the list's order
    if not ordered:
        return []
    first, stop, _, values = np.array(ordered).T
    chosen = (ordered[i] for i in best_set(first.astype(np.int64), stop.astype(np.int64), values.copy()))
    return [edit for edit in chosen if draft.key(edit.first, edit.stop) != keys[edit.form]]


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
