"""Why a phrase was not written, and what would have made it win. Each remedy is tried before it is named."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from earmark.integration.pieces import Piece
from earmark.phrases import Phrase, PhraseList
from earmark.recognizer import Recognizer
from earmark.search.biaser import decide
from earmark.search.correction.candidates import Candidates, Verdict
from earmark.search.correction.draft import Draft
from earmark.search.correction.edits import Edit
from earmark.search.correction.recording import NOTHING, Heard
from earmark.search.correction.result import Correction
from earmark.search.correction.selection import MIN_PROSPECT

BREADTH = 8.0  # so that the model is asked about a phrase that it would be spared in a transcript
WEIGHT_STEP, MAX_WEIGHT = 3, 1e6  # each weight that is tried is that many times the last
SPOKEN_NOWHERE = (Verdict.NOT_EDITABLE, Verdict.SOUNDS_UNLIKE)


class Miss(NamedTuple):
    """Where a phrase came closest."""

    edit: Edit
    piece: Piece
    draft: Draft
    closeness: tuple[bool, float]  # whether it sounds like the words; if so its gain, and else minus its distance

    @property
    def time(self) -> float | None:
        times = self.draft.times
        return None if times is None else self.piece.start + float(times[self.edit.old_tokens.start, 0])


class Explainer:
    """For one recording's drafts, which every question reuses."""

    def __init__(self, recognizer: Recognizer, drafts: Sequence[tuple[Piece, Draft]], phrases: PhraseList) -> None:
        self.recognizer, self.drafts, self.phrases = recognizer, drafts, phrases

    def obstacle(self, phrase: Phrase) -> str | None:
        """What keeps a listed phrase from being a candidate anywhere."""
        attachment = self.recognizer.backend.attachment
        if phrase.text in attachment.biaser(self.phrases).index.unspellable(attachment.vocabulary):
            return "the model has no letters for it"
        if not attachment.options.strength:
            return "the strength is 0"
        if any(draft.steered for _, draft in self.drafts):
            return "with verify=false no candidate is weighed, and the beam did not take it"
        return None

    def closest(self, phrase: Phrase) -> Miss | None:
        """None if no speech was heard."""
        everywhere, misses = partial(Candidates.everywhere, phrase=phrase.text), []
        for piece, draft in self.drafts:
            candidates = self._correct(draft, self.phrases, breadth=BREADTH, propose=everywhere).candidates
            if len(candidates):
                is_near = ~np.isin(candidates.verdict, SPOKEN_NOWHERE)
                # The networks have never seen what the screen would have pruned, so the screen ranks those.
                gain, prospects = candidates.gain, candidates.features["prospects"]
                candidates.gain = np.where(candidates.is_unchanged | (prospects > MIN_PROSPECT), gain, prospects)
                closeness = np.where(is_near, candidates.gain, -candidates.features["distance"])
                row = int(np.lexsort((closeness, is_near))[-1])
                misses.append(Miss(Edit.of(candidates, row), piece, draft, (is_near[row], closeness[row])))
        return max(misses, key=lambda miss: miss.closeness, default=None)

    def reason(self, miss: Miss) -> str:
        edit = miss.edit
        if edit.verdict in SPOKEN_NOWHERE:
            return "which sounds too unlike it"
        if edit.verdict in (Verdict.IN_DRAFT, Verdict.SAME_WORD):
            return "which is an everyday word or has a pause in it, and so is left as it is"
        if edit.verdict == Verdict.UNSPELLABLE:
            return "and has no tokens to write it there"
        if edit.verdict == Verdict.PROTECTED:
            return "but would change what no edit may, such as a number, a lone letter, a negation or a kept word"
        if edit.gain <= 0:
            return f"and lost by {-edit.gain:.1f} nats"
        if rival := _rival(self._correct(miss.draft, self.phrases), edit):
            return f"and lost to {rival}"
        return "but was pruned before the model was asked"

    def winning_weight(self, phrase: Phrase, miss: Miss) -> float | None:
        steps = math.floor(math.log(MAX_WEIGHT / phrase.weight, WEIGHT_STEP))
        weights = (float(f"{phrase.weight * WEIGHT_STEP**step:.2g}") for step in range(1, steps + 1))
        return next((weight for weight in weights if self._wins(Phrase(phrase.text, weight), miss)), None)

    def winning_form(self, phrase: Phrase, miss: Miss) -> str | None:
        heard = " ".join(miss.edit.replaced.lower().split())
        return heard if self._wins(Phrase(phrase.text, phrase.weight, [heard]), miss) else None

    def _wins(self, entry: Phrase, miss: Miss) -> bool:
        transcript = self._correct(miss.draft, self.phrases + entry).transcript()
        return any(match.phrase == entry.text for match in transcript.matches)

    def _correct(self, draft: Draft, phrases: PhraseList, **search: Any) -> Correction:
        """One draft, beside the rest of the recording."""
        elsewhere = NOTHING.joined(heard for other, heard in self._heard.items() if other is not draft)
        return decide([self.recognizer.examine(draft, phrases, **search)], elsewhere)[0]

    @cached_property
    def _heard(self) -> dict[Draft, Heard]:
        return {draft: decide([self.recognizer.examine(draft, self.phrases)])[0].heard for _, draft in self.drafts}


def _rival(correction: Correction, edit: Edit) -> str | None:
    """The phrase that holds some of an edit's words."""
    candidates = correction.candidates
    for row in range(len(candidates)):
        holds_words = candidates.verdict[row] in (Verdict.MADE, Verdict.IN_DRAFT)
        if holds_words and candidates.first[row] < edit.words.stop and edit.words.start < candidates.stop[row]:
            return candidates.index.text(candidates.form[row])
    return None
