"""Checks instead of steering: finds phrases that sound like a decoder's words, and asks it about the likeliest.

It only ever swaps words for a phrase that sounds like them, so it cannot loop or add words to silence.
"""

from collections.abc import Callable, Sequence

import numpy as np

from earmark.phrases.sounds import GAP_COSTS, SWAP_COSTS
from earmark.phrases.spoken import casings
from earmark.search import judge
from earmark.search.constants import PROPOSER
from earmark.search.draft import Candidates, Draft, Edit
from earmark.search.soundalike import find_soundalikes
from earmark.search.swaps import Swap

# How far a phrase's sounds may stray from the words': at first, for each further sound, and at most. All three
# shrink by NARROWING each time the list grows e-fold past 100 phrases, as a distant phrase can then no longer win.
SLACK, SLACK_PER_SOUND, MAX_DISTANCE, NARROWING = 0.9, 0.35, 4.0, 0.065
# On dev-other, almost no right edit has a lower gain than this before the decoder is asked, or a lower rank.
MIN_PROSPECT, CHECKS_PER_WORD, MIN_CHECKS = -6.0, 0.5, 6
DESCRIBED_PER_CHECK = 5
UNSPELLABLE = 1e9  # the loss of a phrase that the model has no tokens for

Tokenize = Callable[[str], list[int] | None]  # a text as the model would write it, or None if it cannot
Losses = Callable[[Sequence[Swap]], Sequence[float] | np.ndarray]  # of log-probability, by each swap alone


def verify(
    draft: Draft, tokenize: Tokenize, losses: Losses, weights: judge.Weights, strength: float
) -> list[tuple[Edit, Swap]]:
    """The edits to make, in order, each with its tokens."""
    if not len(draft):
        return []
    candidates, features = propose(draft, strength)
    swaps = check(draft, candidates, features, tokenize, losses)
    edits = judge.choose(draft, candidates, judge.gains(features, weights, strength))
    return [(edit, swaps[edit[:3]]) for edit in edits]


def propose(draft: Draft, strength: float, generosity: float = 1.0) -> tuple[Candidates, np.ndarray]:
    """The candidates that are worth a question to the decoder, and those that it already wrote, with features."""
    checks = int(generosity * max(MIN_CHECKS, CHECKS_PER_WORD * len(draft)))
    candidates, features = judge.describe(draft, _soundalikes(draft, DESCRIBED_PER_CHECK * checks))
    prospects, unchanged, keys = judge.gains(features, PROPOSER, strength), judge.unchanged(features), draft.index.keys
    ranked = zip(
        -prospects, *candidates[:2], [keys[form] for form in candidates.form], range(len(prospects)), strict=True
    )
    hopeful = [i for loss, *_, i in sorted(ranked) if not unchanged[i] and -loss > generosity * MIN_PROSPECT]
    kept = np.array([*np.flatnonzero(unchanged), *hopeful[:checks]], int)
    return candidates.only(kept), features[kept]


def check(
    draft: Draft, candidates: Candidates, features: np.ndarray, tokenize: Tokenize, losses: Losses
) -> dict[tuple[int, int, int], Swap]:
    """Fill in the features' losses. Returns the best swap of each (first, stop, form) that has one."""
    asked, unchanged = [], judge.unchanged(features)
    for i in np.flatnonzero(~unchanged).tolist():
        first, stop, form = (int(column[i]) for column in candidates)
        start, end, before, after = draft.tokens_around(first, stop)
        ways = [tokenize(before + spelling + after) for spelling in casings(draft.index.forms[form])]
        asked += [
            (i, (first, stop, form), Swap(start, end, way)) for n, way in enumerate(ways) if way and way not in ways[:n]
        ]
    least, best = np.where(unchanged, 0.0, UNSPELLABLE), {}
    for (i, candidate, swap), loss in zip(asked, losses([swap for *_, swap in asked]) if asked else (), strict=True):
        if loss < least[i]:
            least[i], best[candidate] = loss, swap
    judge.set_losses(features, least)
    return best


def _soundalikes(draft: Draft, count: int) -> Candidates:
    """About the `count` best, by what the walk itself tells of them, and all that sound the same."""
    index, weights = draft.index, PROPOSER
    scale = max(1 - NARROWING * index.crowding, NARROWING)
    limits = (SLACK * scale, SLACK_PER_SOUND * scale, MAX_DISTANCE * scale, SWAP_COSTS, GAP_COSTS)
    found = find_soundalikes(index.sound_trie, draft.sounds, draft.sound_edges, draft.max_words, *limits)
    candidates, (distance, sounds) = Candidates(*found[:, :3].T.astype(np.int64)), found[:, 3:].T
    if len(found) <= count:
        return candidates
    rarity = draft.total_rarity[candidates.stop] - draft.total_rarity[candidates.first]
    rough = weights.share * index.shares[candidates.form] + weights.replaced_rarity * rarity
    rough += weights.extra_words * (candidates.stop - candidates.first) * (index.max_words == 1)
    rough += weights.length * np.log(sounds) - weights.distance * distance
    return candidates.only((rough >= np.partition(rough, -count)[-count]) | (distance == 0))
