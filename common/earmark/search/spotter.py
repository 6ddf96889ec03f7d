"""Finds phrases in a CTC model's output, with no beam: it asks what each run of greedy words could also spell."""

from functools import cached_property

import numpy as np

from earmark.search import judge
from earmark.search.alignment import token_spans
from earmark.search.constants import SPOTTER
from earmark.search.draft import Candidates, Draft, Edit, running_total
from earmark.search.lattice import Frames, find_spellings, spelling_costs, sum_odds
from earmark.search.trie import pack
from earmark.search.vocabulary import Vocabulary

# The limits of the walk, which lose about 1 in 100 of the edits that no limits would make on dev-other.
MIN_LOSS, MAX_LOSS, LOSS_PER_CROWDING = 0.5, 32.0, 2.3  # nats
TYPICAL_RARITY, DISTANCE_PER_ROOT = 16.0, 0.5  # of a phrase that wins, and its distance for each root of its loss
# A token's deficit against its frame's best counts to the power of 1.5, about this pivot: on dev-other, one frame
# that rules a letter out says more than several that merely doubt it.
PIVOT = np.float32(10)
OWN_LOSS = 8.0  # the most that a word of the draft is taken to lose itself
MAX_JOIN_LOSS = 12.0  # also the loss of a boundary that the vocabulary cannot drop


class Posteriors:
    """A CTC model's (frames, vocab) log-probabilities, and the words on a path through them: by default the best."""

    def __init__(
        self, log_probs: np.ndarray, vocabulary: Vocabulary, blank: int, path: np.ndarray | None = None
    ) -> None:
        self.log_probs, self.vocabulary, self.blank = np.ascontiguousarray(log_probs, np.float32), vocabulary, blank
        greedy = self.log_probs.argmax(1)
        self.path, self.best = greedy if path is None else path, self.log_probs[np.arange(len(greedy)), greedy]
        self.spans = token_spans(self.path, blank)
        self.tokens: list[int] = self.path[self.spans[:, 0]].tolist()
        self.reading = vocabulary.read(self.tokens)

    @cached_property
    def frames(self) -> Frames:
        trie, of_token = self.vocabulary.spellings
        deficits = self.best[:, None] - self.log_probs
        odds = np.exp(-deficits * np.sqrt(deficits / PIVOT))
        summed, idle = sum_odds(odds, of_token, len(trie.twin))
        return Frames(summed, idle, trie)

    @cached_property
    def windows(self) -> tuple[np.ndarray, np.ndarray]:
        """The frames that each word may use: from the end of the word before to the start of the next."""
        starts, stops = self.spans[self.reading.firsts, 0], self.spans[self.reading.stops - 1, 1]
        before, after = np.concatenate([[0], stops[:-1]]), np.concatenate([starts[1:], [len(self.path)]])
        return np.minimum(before, starts), np.maximum(after, stops)

    @cached_property
    def total_join_loss(self) -> np.ndarray:
        """The running total, over words, of what it would cost to drop the boundary before each."""
        joined = self.vocabulary.joined(self.blank)[self.path]
        losses = np.where(joined < 0, MAX_JOIN_LOSS, self.best - self.log_probs[np.arange(len(joined)), joined])
        totals = running_total(losses)
        return running_total(
            np.minimum(totals[self.spans[self.reading.firsts, 1]] - totals[self.windows[0]], MAX_JOIN_LOSS)
        )


def spot(posteriors: Posteriors, draft: Draft, strength: float = 1.0) -> list[Edit]:
    """The edits to make to the draft of the greedy words."""
    if not len(draft):
        return []
    candidates, features = propose(posteriors, draft, budgets(posteriors, draft, strength))
    return judge.choose(draft, candidates, judge.gains(features, SPOTTER, strength))


def budgets(posteriors: Posteriors, draft: Draft, strength: float) -> np.ndarray:
    """For each first word, the loss that a phrase with the best of prospects could afford. Most words afford little."""
    weights, index = SPOTTER, draft.index
    first = np.arange(len(draft))
    stop = np.minimum(first + np.arange(1, draft.max_words + 1)[:, None], len(draft))  # (lengths, words)
    characters, joins = draft.total_characters, posteriors.total_join_loss
    replaced = draft.total_rarity[stop] - draft.total_rarity[first]
    written_words = np.minimum(stop - first, index.max_words)
    anchored = replaced * (written_words - 1) / (stop - first)
    reward = (
        weights.constant + weights.share * index.best_share + weights.support + weights.rarity * TYPICAL_RARITY
        + weights.replaced_rarity * (replaced - anchored) + weights.anchors * np.sqrt(anchored)
        + (weights.length + weights.replaced_length) * np.log(characters[stop] - characters[first] + 1)
    )  # fmt: skip
    dropped = (stop - first - written_words) / np.maximum(stop - first - 1, 1)
    left = (strength * reward - weights.joined * np.sqrt(dropped * (joins[stop] - joins[first + 1]))).max(0)
    afforded = left / (weights.root_loss + DISTANCE_PER_ROOT * weights.distance)
    return np.clip((np.maximum(afforded, 0) + 1) ** 2 - 1, MIN_LOSS, MAX_LOSS - LOSS_PER_CROWDING * index.crowding)


def propose(
    posteriors: Posteriors, draft: Draft, max_losses: np.ndarray, any_sound: bool = False
) -> tuple[Candidates, np.ndarray]:
    """The phrases that fit within a loss for each first word, and their features."""
    found = find_spellings(draft.index.trie, posteriors.frames, *posteriors.windows, draft.max_words, max_losses)
    return describe(posteriors, draft, Candidates(*found[:, :3].T.astype(np.int64)), found[:, 3], any_sound)


def describe(
    posteriors: Posteriors, draft: Draft, candidates: Candidates, costs: np.ndarray, any_sound: bool
) -> tuple[Candidates, np.ndarray]:
    """The judge's features, with those that only CTC has."""
    (starts, stops), keys = posteriors.windows, pack([key.encode(errors="replace") for key in draft.keys])
    own = running_total(spelling_costs(posteriors.frames, *keys, starts, stops, OWN_LOSS))
    losses = costs - own[candidates.stop] + own[candidates.first]
    candidates, features = judge.describe(draft, candidates, losses, any_sound)

    (first, stop, _), joins, doubt = candidates, posteriors.total_join_loss, running_total(-posteriors.best)
    dropped = features[:, judge.FIELDS["extra_words"]] / np.maximum(stop - first - 1, 1)
    features[:, judge.FIELDS["joined"]] = np.sqrt(dropped * (joins[stop] - joins[first + 1]))
    doubt = np.maximum(doubt[stops[stop - 1]] - doubt[starts[first]], 0)
    features[:, judge.FIELDS["doubt"]] = np.sqrt(doubt) * ~judge.unchanged(features)
    return candidates, features
