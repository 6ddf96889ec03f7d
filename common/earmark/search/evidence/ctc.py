"""Evidence from a CTC head. It needs no beam: it asks what the frames of each run of words could also spell."""

from collections.abc import Callable, Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from earmark.phrases.endings import PLURAL
from earmark.search.correction import judge
from earmark.search.correction.candidates import Candidates, longest_run
from earmark.search.correction.draft import Draft, running_total
from earmark.search.correction.features import add_doubts, root
from earmark.search.correction.selection import prune, roughly_best
from earmark.search.evidence.alignment import path_tokens
from earmark.search.evidence.lattice import find_spellings, spelling_costs
from earmark.search.evidence.posteriors import Posteriors
from earmark.search.evidence.rivals import add_rivals
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.trie import pack
from earmark.search.lexicon.vocabulary import Vocabulary

# The limits of the walk, chosen on dev-other.
MIN_LOSS, MAX_LOSS, LOSS_PER_CROWDING = 0.5, 32.0, 2.3  # nats
TYPICAL_RARITY, DISTANCE_PER_ROOT = 16.0, 0.5  # of a phrase that wins, and its distance for each root of its loss
MIN_TYPICAL_PROSPECT = -1.0  # by the screen, for such a phrase in clear speech
LOSS_PER_BREADTH = 8.0  # nats past MAX_LOSS, for each unit of breadth past 1
OWN_LOSS = 8.0  # the most that a word of the draft is taken to lose itself
ANY_LOSS = 80.0  # about the most that single precision can hold


class CtcEvidence:
    """`log_probs` gives each utterance's (frames, vocab) output. It is called only if there is a question.

    If the model's decoder `may_translate`, the head answers only for a draft that it would have written itself.
    """

    is_costly = False

    def __init__(self, log_probs: Callable[[], Sequence[np.ndarray]], blank: int, may_translate: bool = False) -> None:
        self._compute, self.blank, self.may_translate = log_probs, blank, may_translate
        self._posteriors: WeakKeyDictionary[Draft, Posteriors] = WeakKeyDictionary()

    @cached_property
    def log_probs(self) -> Sequence[np.ndarray]:
        return self._compute()

    def posteriors(self, draft: Draft) -> Posteriors:
        if draft not in self._posteriors:
            self._posteriors[draft] = Posteriors(self.log_probs[draft.row], self.blank, draft)
        return self._posteriors[draft]

    def greedy_draft(self, vocabulary: Vocabulary, row: int = 0) -> Draft:
        """What the best path of one utterance writes."""
        tokens = path_tokens(self.log_probs[row].argmax(1), self.blank)
        return Draft.of(tokens, vocabulary, [self], row)

    def covers(self, draft: Draft) -> bool:
        posteriors = self.posteriors(draft)
        return posteriors.is_aligned and (not self.may_translate or posteriors.path is posteriors.greedy)

    def hears_speech(self, row: int, vocabulary: Vocabulary) -> bool:
        return not all(vocabulary.special[token] for token in path_tokens(self.log_probs[row].argmax(1), self.blank))

    def propose(self, draft: Draft, index: Index, boldness: float, breadth: float) -> Candidates:
        posteriors, max_loss = self.posteriors(draft), MAX_LOSS - LOSS_PER_CROWDING * index.crowding
        if breadth > 1:
            thresholds = np.full(len(draft), max_loss + LOSS_PER_BREADTH * (breadth - 1))
        else:
            thresholds = np.clip(_pruning_thresholds(draft, posteriors, index, boldness), MIN_LOSS, max_loss)
        arguments = (posteriors.frames, *posteriors.windows, longest_run(index), thresholds, draft.endings == PLURAL)
        found = index.find_by_letters(lambda trie: find_spellings(trie, *arguments))
        (first, stop), cost, doubts = found[:, :2].T.astype(np.int64), found[:, 3], running_total(posteriors.doubts)
        doubt = np.sqrt(doubts[stop] - doubts[first])
        is_kept = roughly_best(draft, index, found, "ctc", breadth, root_loss=root(cost), doubt=doubt)
        return Candidates.from_rows(draft, index, found[is_kept | (cost < MIN_LOSS)])

    def measure(self, batch: Sequence[Candidates], breadth: float) -> None:
        """Closed candidates are measured too, as it costs little."""
        for candidates in batch:
            posteriors, first, stop = self.posteriors(candidates.draft), candidates.first, candidates.stop
            word_starts, word_stops = posteriors.windows
            starts, stops = word_starts[first], word_stops[stop - 1]
            own = running_total(_costs(posteriors, candidates.draft.keys, word_starts, word_stops, OWN_LOSS))
            costs = _costs(posteriors, candidates.keys, starts, stops, ANY_LOSS)

            losses = costs - (own[stop] - own[first])
            joining = posteriors.join_loss(first, stop, candidates.features["extra_words"])
            candidates.features.update(root_loss=root(losses), joined=np.sqrt(joining))
            add_doubts(candidates, posteriors.doubts)
            prune(candidates, "ctc", breadth)
            add_rivals(candidates, posteriors, losses, own)


def _costs(posteriors: Posteriors, keys: list[str], starts: np.ndarray, stops: np.ndarray, most: float) -> np.ndarray:
    return spelling_costs(posteriors.frames, *pack([key.encode(errors="replace") for key in keys]), starts, stops, most)


def _pruning_thresholds(draft: Draft, posteriors: Posteriors, index: Index, boldness: float) -> np.ndarray:
    """The pruning threshold of each start word, in nats: the loss that even a well-placed phrase cannot bear."""
    first = np.arange(len(draft))
    stop = np.minimum(first + np.arange(1, longest_run(index) + 1)[:, None], len(draft))  # (run lengths, words)
    total_rarity, words = draft.total_rarity(index.language), stop - first
    rarity = total_rarity[stop] - total_rarity[first]
    characters = draft.total_characters[stop] - draft.total_characters[first]
    written_words = np.minimum(words, index.max_words)
    anchor_rarity = rarity * (written_words - 1) / words  # if all its words but one are already there
    screen = judge.fitted().screens["ctc"]
    prospects = (
        screen["constant"]
        + screen["share"] * index.even_share
        + index.best_favor
        + screen["rarity"] * TYPICAL_RARITY
        + screen["replaced_rarity"] * (rarity - anchor_rarity)
        + screen["anchors"] * np.sqrt(anchor_rarity)
        + (screen["length"] + screen["replaced_length"]) * np.log(characters + 1)
        + screen["extra_words"] * (words - written_words)
        + screen["joined"] * np.sqrt(posteriors.join_loss(first, stop, words - written_words))
    )
    to_spend = np.maximum(prospects.max(0) + boldness - MIN_TYPICAL_PROSPECT, 0)
    root_loss = to_spend / -(screen["root_loss"] + DISTANCE_PER_ROOT * screen["distance"])
    return (root_loss + 1) ** 2 - 1
