"""Keeps the work on a stream bounded: words far enough back are settled, and not searched again."""

from typing import NamedTuple

from earmark.search.correction.candidates import Candidates, longest_run
from earmark.search.correction.draft import Draft
from earmark.search.correction.edits import Edit
from earmark.search.correction.recording import NOTHING, Heard
from earmark.search.correction.result import Correction


class Settled(NamedTuple):
    """The start of a stream's draft, which no later audio can change, and the edits in it."""

    tokens: int = 0
    edits: tuple[Edit, ...] = ()
    heard: Heard = NOTHING

    def extend(self, whole: Draft, tail: Correction) -> tuple[Correction, "Settled"]:
        """From the correction of the tokens after these: that of the whole stream so far, and what is settled now."""
        words = len(whole) - len(tail.draft)
        edits = [*self.edits, *(edit.shifted(words, self.tokens) for edit in tail.edits)]
        stop = _settled_words(tail)
        tokens = self.tokens + (int(tail.draft.reading.stops[stop - 1]) if stop else 0)
        heard = self.heard.joined([tail.heard.before(stop)])
        settled = Settled(tokens, tuple(edit for edit in edits if edit.old_tokens.stop <= tokens), heard)
        nothing_new = Candidates.none(whole, tail.candidates.index)
        return Correction(nothing_new, edits, self.heard.joined([tail.heard])), settled


def _settled_words(tail: Correction) -> int:
    """They end out of the reach of any phrase that is still being spoken, and never in an edit."""
    draft, index = tail.draft, tail.candidates.index
    last_word_may_grow = 1
    for stop in range(len(draft) - max(longest_run(index), index.waiting.longest) - last_word_may_grow, 0, -1):
        within_edit = any(edit.words.start < stop < edit.words.stop for edit in tail.edits)
        shares_token = draft.reading.firsts[stop] < draft.reading.stops[stop - 1]
        if draft.is_whole[stop] and not within_edit and not shares_token:
            return stop
    return 0
