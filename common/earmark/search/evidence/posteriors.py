"""A CTC model's frames for one utterance, lined up with a draft's words."""

from functools import cached_property

import numpy as np

from earmark.search.correction.draft import Draft, running_total
from earmark.search.evidence.alignment import force_align, token_spans
from earmark.search.evidence.lattice import Frames, sum_odds

MAX_CELLS = 50_000_000  # tokens by frames in one alignment: about a quarter of an hour of speech
# A token's deficit against its frame's best counts to the power of 1.5, about this pivot: on dev-other, one frame
# that rules a letter out says more than several that merely doubt it.
PIVOT = np.float32(10)
ABSENT = -60.0  # the log-probability of a token that was left out. Its odds would be 0 in single precision.
MAX_JOIN_LOSS = 12.0  # nats; also the loss of a boundary that the vocabulary cannot drop


class Posteriors:
    """(frames, vocab) log-probabilities, and the likeliest path through them that spells a draft, if there is one."""

    def __init__(self, log_probs: np.ndarray, blank: int, draft: Draft) -> None:
        self.log_probs, self.blank = np.ascontiguousarray(log_probs, np.float32), blank
        self.vocabulary, self.reading = draft.vocabulary, draft.reading
        self.path = self.greedy = self.log_probs.argmax(1)
        self.best = self.log_probs[np.arange(len(self.greedy)), self.greedy]
        self.spans = token_spans(self.path, blank)  # (tokens, 2) frames
        if self.path[self.spans[:, 0]].tolist() != draft.tokens and len(draft.tokens) * len(log_probs) < MAX_CELLS:
            self.path = force_align(self.log_probs, np.array(draft.tokens, np.int64), blank)
            self.spans = token_spans(self.path, blank)
        self.is_aligned = self.path[self.spans[:, 0]].tolist() == draft.tokens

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
    def doubts(self) -> np.ndarray:
        """What the best path itself costs in each word's frames. Where that is high, much else fits too."""
        totals, (starts, stops) = running_total(-self.best), self.windows
        return np.maximum(totals[stops] - totals[starts], 0)

    @cached_property
    def total_join_loss(self) -> np.ndarray:
        """The running total, over words, of what it would cost to drop the boundary before each."""
        joined = self.vocabulary.joined(self.blank)[self.path]
        of_frames = np.where(joined < 0, MAX_JOIN_LOSS, self.best - self.log_probs[np.arange(len(joined)), joined])
        totals = running_total(of_frames)
        first_token_ends, window_starts = self.spans[self.reading.firsts, 1], self.windows[0]
        return running_total(np.minimum(totals[first_token_ends] - totals[window_starts], MAX_JOIN_LOSS))

    def join_loss(self, first: np.ndarray, stop: np.ndarray, dropped: np.ndarray) -> np.ndarray:
        """What it costs to drop that many of the boundaries within each run of words, at their mean loss."""
        boundaries = np.maximum(stop - first - 1, 1)
        return dropped * (self.total_join_loss[stop] - self.total_join_loss[first + 1]) / boundaries
