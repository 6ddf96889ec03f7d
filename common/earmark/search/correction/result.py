"""What the pipeline returns for a draft: its edits, and the candidates that were rejected."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from earmark.search.correction.candidates import Candidates
from earmark.search.correction.draft import UNPLACED, Draft, place_words, words_of
from earmark.search.correction.edits import Edit, edit_tokens
from earmark.search.correction.recording import NOTHING, Heard
from earmark.search.correction.writing import move_edits, write
from earmark.transcript import Transcript


@dataclass
class Correction:
    candidates: Candidates  # all that were proposed, each with its features, gain and verdict
    edits: list[Edit] = field(default_factory=list)  # those that were made, in order
    heard: Heard = NOTHING  # what it tells the later part of a stream

    @property
    def draft(self) -> Draft:
        return self.candidates.draft

    @property
    def tokens(self) -> list[int]:
        """The draft's, with the edits made. They have a phrase as it is spoken, and not always as it is spelled."""
        return edit_tokens(self.draft.tokens, self.edits)

    def transcript(self) -> Transcript:
        draft, times = self.draft, None
        if draft.times is not None and (draft.places != UNPLACED).sum() == len(draft.shown_words):
            of_words = np.array([draft.times[draft.reading.firsts, 0], draft.times[draft.reading.stops - 1, 1]]).T
            times = of_words[draft.places != UNPLACED].round(3)
        return write(draft.text, draft.shown_words, move_edits(self.edits, draft.places), self.candidates.index, times)


def write_into(texts: Sequence[str], corrections: Sequence[Correction]) -> list[Transcript]:
    """Make the edits of a recording's drafts in the texts into which a toolkit has cut or joined them."""
    keys = [key for correction in corrections for key in correction.draft.keys]
    draft_starts = accumulate((len(correction.draft) for correction in corrections), initial=0)
    edits = [
        edit.shifted(start)
        for correction, start in zip(corrections, draft_starts, strict=False)
        for edit in correction.edits
    ]
    words = [words_of(text) for text in texts]
    places = place_words(keys, [word.key for own in words for word in own])
    transcripts, first = [], 0
    for text, own in zip(texts, words, strict=True):
        own_places = np.where((places >= first) & (places < first + len(own)), places - first, UNPLACED)
        transcripts.append(write(text, own, move_edits(edits, own_places), corrections[0].candidates.index))
        first += len(own)
    return transcripts
