"""What the judge knows of a candidate before the model is asked."""

import math
from typing import NamedTuple

import numpy as np

from earmark.phrases.rarity import COMMON
from earmark.phrases.sounds import GAP_COSTS, SWAP_COSTS, pronounce
from earmark.search.correction.candidates import Candidates, Verdict
from earmark.search.correction.draft import MAX_RARITY, running_total
from earmark.search.correction.soundalike import distances, is_near
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.trie import pack

MIN_DOUBT = 0.01  # nats. A model that is surer than this is no more often right.


class _NewWords(NamedTuple):
    """Of the words that each candidate brings."""

    length: np.ndarray
    words: np.ndarray
    rarity: np.ndarray
    commonness: np.ndarray


def describe(candidates: Candidates) -> None:
    """Fill in the features, and close the candidates that no evidence could justify."""
    draft, index, keys = candidates.draft, candidates.index, candidates.keys
    first, stop, changed = candidates.changes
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
        share=np.full(len(candidates), index.even_share),
        favor=index.favors(candidates.form),
        replaced_rarity=replaced_rarity,
        length=new.length,  # ln of its characters: a long one seldom fits by chance
        replaced_length=np.log(draft.total_characters[stop] - draft.total_characters[first]),
        rarity=new.rarity,
        commonness=new.commonness,  # how well a model knows the phrase already
        anchors=np.sqrt(np.maximum(anchor_rarity, 0)),  # of the phrase's words that are already there
        extra_words=np.maximum(draft.total_words[stop] - draft.total_words[first] - new.words, 0),
        unchanged=unchanged,
        distance=np.where(unchanged, 0, distance),  # between the sounds
    )
    sounds = np.maximum(new_spans[1] - new_spans[0], old_spans[1] - old_spans[0])
    candidates.close(~draft.is_editable(candidates.first, candidates.stop), Verdict.NOT_EDITABLE)
    candidates.close(~is_near(distance, sounds), Verdict.SOUNDS_UNLIKE)
    candidates.close(_spells_out_own_word(candidates, keys), Verdict.SAME_WORD)


def add_doubts(candidates: Candidates, of_words: np.ndarray, sources: np.ndarray | slice = slice(None)) -> None:
    """How unsure the model was of the words that each would change, and of the whole draft. `of_words` is in nats.

    `sources` are the rows whose words count for each candidate, if not its own.
    """
    totals, changes = running_total(np.maximum(of_words, 0)), candidates.changes
    doubt = (totals[changes.stop] - totals[changes.first])[sources]
    candidates.features.update(
        doubt=np.sqrt(doubt),
        sureness=-np.log(doubt + MIN_DOUBT),
        draft_doubt=np.sqrt((totals[-1] - doubt + 1) / (len(of_words) + 2)),
    )


def root(losses: np.ndarray) -> np.ndarray:
    """About the square root of a loss of log-probability, which is what counts: models are too sure of themselves."""
    return np.copysign(np.sqrt(np.abs(losses) + 1) - 1, losses)


def _measure_words(index: Index, changed: str, whole: str) -> tuple[float, int, float, float]:
    """One row of `_NewWords`, for the changed part of a whole key."""
    surprisals = [index.surprisal(word) for word in changed.split()]
    of_whole = sum(surprisals) if changed == whole else index.surprisal(whole)
    rarity = sum(min(word, MAX_RARITY) for word in surprisals)
    return math.log(len(changed) or 1), len(surprisals), rarity, max(COMMON - of_whole, 0.0)


def _spells_out_own_word(candidates: Candidates, keys: list[str]) -> np.ndarray:
    """Whether each is another spoken form of the very words that it would replace."""
    draft, index = candidates.draft, candidates.index
    found = np.zeros(len(candidates), bool)
    for i in np.flatnonzero(index.is_derived[candidates.form]).tolist():
        own_key = candidates.wording(i).own_key
        found[i] = own_key != keys[i] and own_key == draft.key(candidates.first[i], candidates.stop[i])
    return found
