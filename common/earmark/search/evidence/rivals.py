"""The best unlisted word for the frames of each candidate, which its phrase has to beat.

"Slovakea" is a misspelling, but it is nearer to "Slovakia" than to a listed "Slovenia".
"""

from collections import defaultdict

import numpy as np

from earmark.search.correction.candidates import Candidates
from earmark.search.correction.features import root
from earmark.search.evidence.lattice import find_spellings
from earmark.search.evidence.posteriors import Posteriors
from earmark.search.lexicon.common import CommonWords, common_words

MARGIN = 3.0  # nats by which a rival may fit worse than the phrase
# The walk goes to each of these costs in turn, until it has a few words. In unclear speech, the last admits thousands.
COSTS, ENOUGH = (5.0, 10.0, 15.0), 4
MIN_PROSPECT = -3.5  # the walk is costly, and a candidate below this seldom wins even with no rival
ROOTS_PER_RARITY = 0.22  # what a nat of a rival's rarity is worth in roots of loss; it only ranks the rivals
NO_RIVAL_RARITY = 18.0  # nats: it is as if a word this rare had just missed the margin


def add_rivals(candidates: Candidates, posteriors: Posteriors, losses: np.ndarray, total_own: np.ndarray) -> None:
    """For the hopeful candidates. `total_own` is the running total of what the draft's own words cost."""
    is_hopeful = candidates.is_open & ~candidates.is_unchanged & (candidates.gain - candidates.boldness > MIN_PROSPECT)
    rows = np.flatnonzero(is_hopeful)
    if not len(rows):
        return
    index, changes, words = candidates.index, candidates.changes, common_words(candidates.index.language)
    own = total_own[changes.stop] - total_own[changes.first]
    limits = np.clip(losses + own + MARGIN, MARGIN, COSTS[-1])
    runs = defaultdict(list)  # the candidates of each
    for row in rows.tolist():
        runs[changes.first[row], changes.stop[row]].append(row)

    costs, rarities = limits.copy(), np.full(len(candidates), NO_RIVAL_RARITY)
    for (first, stop), of_run in runs.items():
        word, cost = _spot(words, posteriors, first, stop, limits[of_run].max())
        surprisal = words.surprisals[word.astype(np.int64)]
        ranked = np.argsort(root(cost - own[of_run[0]]) + ROOTS_PER_RARITY * surprisal, kind="stable").tolist()
        for row in of_run:
            keys = ((i, words.keys[int(word[i])]) for i in ranked if cost[i] <= limits[row])
            best = next((i for i, key in keys if key != changes.keys[row] and not index.has(key)), None)
            if best is not None:
                costs[row], rarities[row] = cost[best], surprisal[best]
    candidates.features.update(
        rivals_sought=is_hopeful,
        rival_lead=is_hopeful * (root(losses) - root(costs - own)),
        rival_commonness=NO_RIVAL_RARITY - rarities,
    )


def _spot(words: CommonWords, posteriors: Posteriors, first: int, stop: int, limit: float) -> np.ndarray:
    """The numbers and the costs of the words that the frames of a run could spell."""
    starts, stops = posteriors.windows
    window, no_plural = (starts[first : first + 1], stops[stop - 1 : stop]), np.zeros(1, bool)
    for cost in sorted({min(each, limit) for each in COSTS}):
        found = find_spellings(words.trie, posteriors.frames, *window, 1, np.array([cost]), no_plural)
        if len(found) >= ENOUGH:
            break
    return found[:, 2:].T
