"""Gives each candidate of a recording its chance and its gain: first by itself, and then beside all the others."""

from collections.abc import Sequence

import numpy as np

from earmark.search.correction import judge
from earmark.search.correction.candidates import Candidates, Verdict
from earmark.search.correction.guards import guard
from earmark.search.correction.recording import MIN_CHANCE, Context, Heard, Mention, Support, hear
from earmark.search.correction.selection import TIE


def weigh(recording: Sequence[Candidates], elsewhere: Heard) -> list[Heard]:
    """Returns what each draft seems to mention. `elsewhere` is any more of it, as in a stream."""
    logits = [_weigh_alone(candidates) for candidates in recording]
    possible = [mentions_of(each, each.chance >= MIN_CHANCE) for each in recording]
    heard = [hear(each.draft.keys, list(own.values())) for each, own in zip(recording, possible, strict=True)]
    if not any(mention.spelling for own in possible for mention in own.values()):
        return heard
    support = Support(elsewhere.joined(heard))
    for candidates, alone, mentions, own in zip(recording, logits, possible, heard, strict=True):
        rows = np.array(list(mentions), np.int64)
        if any(mention.spelling for mention in mentions.values()):
            columns = np.zeros((len(Context._fields), len(candidates)))
            columns[:, rows] = np.array(list(support.contexts(list(mentions.values()), own))).T
            candidates.features.update(zip(Context._fields, columns, strict=True))
            candidates.close(is_outdone(candidates.features) & ~candidates.is_unchanged, Verdict.OVERLAPPED)
            _record(candidates, rows, alone[rows] + judge.fitted().in_recording(candidates.features, rows))
            both = candidates.chance + candidates.features["best_other"]  # of which only one can be right
            candidates.chance /= np.maximum(both, 1)
    return heard


def mentions_of(candidates: Candidates, rows: np.ndarray) -> dict[int, Mention]:
    """Of the open ones among some rows, by a mask."""
    mentions, draft = {}, candidates.draft
    for row in np.flatnonzero(candidates.is_open & rows).tolist():
        first, stop, chance = int(candidates.first[row]), int(candidates.stop[row]), float(candidates.chance[row])
        spelling = None if candidates.features["unchanged"][row] else draft.key(first, stop)
        mentions[row] = Mention(first, stop, candidates.index.text(candidates.form[row]), spelling, chance)
    return mentions


def is_outdone(features: judge.Features) -> np.ndarray:
    """Whether each mention's phrase is likelier on another run of the same words. Only the likeliest goes on."""
    return features["best_own"] > np.exp(features["log_chance"]) * (1 + TIE)


def drafted_chances(commonness: np.ndarray) -> np.ndarray:
    """An everyday phrase in the draft may be meant in its everyday sense, and so says less of the list."""
    return np.exp(-commonness / 2)


def _weigh_alone(candidates: Candidates) -> np.ndarray:
    """Returns the (candidates, outcomes) logits."""
    logits, rows = np.zeros((len(candidates), 3)), np.flatnonzero(candidates.is_open)
    if len(rows):
        logits[rows] = judge.fitted().alone(candidates.features, rows)
        logits[rows, judge.RIGHT] += candidates.features["favor"][rows]
        _record(candidates, rows, logits[rows])
        guard(candidates, (candidates.chance >= MIN_CHANCE) | (candidates.gain > 0))
    return logits


def _record(candidates: Candidates, rows: np.ndarray, logits: np.ndarray) -> None:
    is_drafted = candidates.is_unchanged[rows]
    candidates.gain[rows] = np.where(is_drafted, TIE, judge.gains(logits) + candidates.boldness)
    as_drafted = drafted_chances(candidates.features["commonness"][rows])
    candidates.chance[rows] = np.where(is_drafted, as_drafted, judge.chances(logits))
