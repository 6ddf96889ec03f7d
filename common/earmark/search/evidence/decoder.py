"""What the evidence of attention decoders and transducers shares: sound-alikes propose, and the decoder is asked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from earmark.phrases.spoken import casings
from earmark.search.correction.candidates import Candidates, Verdict
from earmark.search.correction.draft import Draft
from earmark.search.correction.features import set_losses
from earmark.search.correction.selection import max_questions
from earmark.search.correction.soundalike import propose_soundalikes
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.vocabulary import Vocabulary

PROPOSED_PER_QUESTION = 5  # the walk ranks them only roughly, so it keeps more than will be asked about

Tokenize = Callable[[Draft, str], list[int]]  # a text as the model was trained to write it, in a draft's language


class Question(NamedTuple):
    """How likely is a draft with `tokens` in the place of its `replaced` ones?"""

    draft: Draft
    replaced: range
    tokens: tuple[int, ...]


class DecoderEvidence(ABC):
    """Without `tokenize`, a phrase is written in the fewest tokens."""

    is_costly = True

    def __init__(self, tokenize: Tokenize | None) -> None:
        self.tokenize = tokenize

    @abstractmethod
    def log_likelihoods(self, questions: Sequence[Question]) -> np.ndarray:
        """Only those with the same draft and the same replaced tokens are compared."""

    def covers(self, draft: Draft) -> bool:
        return True

    def hears_speech(self, row: int, vocabulary: Vocabulary) -> bool:
        return True

    def propose(self, draft: Draft, index: Index, strength: float, breadth: float) -> Candidates:
        return propose_soundalikes(draft, index, PROPOSED_PER_QUESTION * max_questions(draft, breadth))

    def measure(self, batch: Sequence[Candidates]) -> None:
        """A candidate's loss is that of its likeliest casing, with or without its accents."""
        asked = [self._questions(candidates) for candidates in batch]
        distinct = list(dict.fromkeys(question for own in asked for _, *pair in own for question in pair))
        answers = dict(zip(distinct, self.log_likelihoods(distinct).tolist(), strict=True)) if distinct else {}
        for candidates, own in zip(batch, asked, strict=True):
            losses = np.where(candidates.is_unchanged, 0.0, np.inf)
            for row, as_drafted, as_edited in own:
                loss = answers[as_drafted] - answers[as_edited]
                if loss < losses[row]:
                    losses[row], candidates.tokens[row] = loss, list(as_edited.tokens)
            candidates.close(np.isinf(losses), Verdict.UNSPELLABLE)
            set_losses(candidates, np.where(np.isinf(losses), 0, losses))

    def _questions(self, candidates: Candidates) -> list[tuple[int, Question, Question]]:
        """For each way to write each open candidate: its row, and a question on the draft's tokens and on its own."""
        draft, index, questions = candidates.draft, candidates.index, []
        for row in np.flatnonzero(candidates.is_open & ~candidates.is_unchanged).tolist():
            first, stop = int(candidates.first[row]), int(candidates.stop[row])
            replaced = draft.token_range(first, stop)
            as_drafted = Question(draft, replaced, tuple(draft.tokens[replaced.start : replaced.stop]))
            form, key = index.forms[candidates.form[row]], index.keys[candidates.form[row]]
            for spelling in casings(form) if form.isascii() else [*casings(form), *casings(key)]:
                if tokens := self._tokens_of(draft, draft.in_place_of(first, stop, spelling)):
                    questions.append((row, as_drafted, Question(draft, replaced, tuple(tokens))))
        return questions

    def _tokens_of(self, draft: Draft, text: str) -> list[int] | None:
        if (tokenize := self.tokenize) is None:
            return draft.vocabulary.spell(text)
        return draft.vocabulary.spell_as_trained(text, lambda variant: tokenize(draft, variant))
