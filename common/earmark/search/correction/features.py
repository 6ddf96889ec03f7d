"""What the judge knows of a candidate before the model is asked. `weights.Weights` says what each feature means."""

import math
from typing import NamedTuple

import numpy as np

from earmark.phrases.sounds import GAP_COSTS, SWAP_COSTS, pronounce
from earmark.search.correction.candidates import Candidates, Verdict
from earmark.search.correction.draft import MAX_RARITY
from earmark.search.correction.soundalike import distances, is_near
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.trie import pack

COMMON = 12.0  # nats. A model knows words that are more frequent than this, so listing one tells it little.


class _Differences(NamedTuple):
    """What each candidate would change: words `first:stop` of the draft become `keys`."""

    first: np.ndarray
    stop: np.ndarray
    keys: list[str]


class _NewWords(NamedTuple):
    """Of the words that each candidate brings."""

    length: np.ndarray
    words: np.ndarray
    rarity: np.ndarray
    commonness: np.ndarray


def describe(candidates: Candidates) -> None:
    """Fill in the features, and close the candidates that no evidence could justify."""
    draft, index, keys = candidates.draft, candidates.index, candidates.keys()
    first, stop, changed = _differences(candidates, keys)
    numbers: dict[tuple[str, str], int] = {}  # many candidates bring the same words
    distinct = np.array([numbers.setdefault(pair, len(numbers)) for pair in zip(changed, keys, strict=True)], np.int64)
    new = _NewWords(*np.array([_measure_words(index, *pair) for pair in numbers]).reshape(-1, 4)[distinct].T)

    new_sounds, new_edges = pack(pronounce([part for part, _ in numbers]))
    old_sounds, old_edges = draft.sounds
    new_spans = np.array([new_edges[distinct], new_edges[distinct + 1]])
    old_spans = np.array([old_edges[first], old_edges[stop]])
    distance = distances(new_sounds, new_spans, old_sounds, old_spans, SWAP_COSTS, GAP_COSTS)
    runs = zip(first.tolist(), stop.tolist(), changed, strict=True)
    unchanged = np.array([draft.key(start, end) == key for start, end, key in runs], bool)

    total_rarity = draft.total_rarity(index.language)
    replaced_rarity = total_rarity[stop] - total_rarity[first]
    anchor_rarity = total_rarity[candidates.stop] - total_rarity[candidates.first] - replaced_rarity
    candidates.features.update(
        constant=np.ones(len(candidates)),
        share=index.shares[candidates.form],
        replaced_rarity=replaced_rarity,
        length=new.length,
        replaced_length=np.log(draft.total_characters[stop] - draft.total_characters[first]),
        rarity=new.rarity,
        commonness=new.commonness,
        anchors=np.sqrt(np.maximum(anchor_rarity, 0)),
        extra_words=np.maximum(draft.total_words[stop] - draft.total_words[first] - new.words, 0),
        unchanged=unchanged,
        support=_is_supported(candidates, unchanged & (new.commonness == 0)),
        distance=np.where(unchanged, 0, distance),
    )
    sounds = np.maximum(new_spans[1] - new_spans[0], old_spans[1] - old_spans[0])
    candidates.close(~draft.is_editable(candidates.first, candidates.stop), Verdict.NOT_EDITABLE)
    candidates.close(~is_near(distance, sounds), Verdict.SOUNDS_UNLIKE)
    candidates.close(_spells_out_own_word(candidates, keys), Verdict.SAME_WORD)


def set_losses(candidates: Candidates, losses: np.ndarray) -> None:
    """Record the log-probability that each candidate costs the model, in nats."""
    candidates.features["root_loss"] = np.copysign(np.sqrt(np.abs(losses) + 1) - 1, losses)


def _differences(candidates: Candidates, keys: list[str]) -> _Differences:
    """Leaves out the words that are already right at a candidate's ends, which are its anchors.

    "Anna Karenina" is no better a fit for "Anna Petrovna" than "Karenina" is for "Petrovna".
    """
    draft, differences = candidates.draft, _Differences(candidates.first.copy(), candidates.stop.copy(), list(keys))
    for i, key in enumerate(keys):
        if " " not in key:
            continue
        words, first, stop = key.split(), int(candidates.first[i]), int(candidates.stop[i])
        if draft.key(first, stop) == key:
            continue
        while min(len(words), stop - first) > 1 and words[0] == draft.keys[first] and draft.is_whole[first + 1]:
            words, first = words[1:], first + 1
        while min(len(words), stop - first) > 1 and words[-1] == draft.keys[stop - 1]:
            words, stop = words[:-1], stop - 1
        differences.first[i], differences.stop[i], differences.keys[i] = first, stop, " ".join(words)
    return differences


def _measure_words(index: Index, changed: str, whole: str) -> tuple[float, int, float, float]:
    """One row of `_NewWords`, for the changed part of a whole key."""
    surprisals = [index.surprisal(word) for word in changed.split()]
    of_whole = sum(surprisals) if changed == whole else index.surprisal(whole)
    rarity = sum(min(word, MAX_RARITY) for word in surprisals)
    return math.log(len(changed) or 1), len(surprisals), rarity, max(COMMON - of_whole, 0.0)


def _is_supported(candidates: Candidates, supporting: np.ndarray) -> np.ndarray:
    """Whether one of the `supporting` rows lies wholly before or after each candidate."""
    earliest_stop = candidates.stop[supporting].min(initial=len(candidates.draft))
    latest_first = candidates.first[supporting].max(initial=0)
    return (earliest_stop <= candidates.first) | (latest_first >= candidates.stop)


def _spells_out_own_word(candidates: Candidates, keys: list[str]) -> np.ndarray:
    """Whether each is another spoken form of the very words that it would replace."""
    draft, index = candidates.draft, candidates.index
    found = np.zeros(len(candidates), bool)
    for i in np.flatnonzero(candidates.form >= len(index.texts)).tolist():
        own_key = index.keys[index.owners[candidates.form[i]]]
        found[i] = own_key != keys[i] and own_key == draft.key(candidates.first[i], candidates.stop[i])
    return found
