"""What the evidence of attention decoders and transducers shares: sound-alikes propose, and the decoder is asked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from earmark.phrases.spoken import casings
from earmark.search.correction.candidates import Candidates, Verdict
from earmark.search.correction.draft import Draft
from earmark.search.correction.features import add_doubts, root
from earmark.search.correction.selection import prune
from earmark.search.correction.soundalike import propose_soundalikes
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.vocabulary import Vocabulary

MAX_DOUBT = 8.0  # nats. More says that the search cut a word short, and not that the word is wrong.

Tokenize = Callable[[Draft, str], list[int]]  # a text as the model was trained to write it, in a draft's language


class Question(NamedTuple):
    """How likely is a draft with `tokens` in the place of its `replaced` ones?"""

    draft: Draft
    replaced: range
    tokens: tuple[int, ...]

    @classmethod
    def as_drafted(cls, draft: Draft, first: int, stop: int) -> "Question":
        """On the draft's own tokens for a run of its words."""
        replaced = draft.token_range(first, stop)
        return cls(draft, replaced, tuple(draft.tokens[replaced.start : replaced.stop]))


class DecoderEvidence(ABC):
    """Without `tokenize`, a phrase is written in the fewest tokens."""

    is_costly = True
    kinds: tuple[str, ...] = ("decoder",)  # the features that tell the judge what kind of evidence this is

    def __init__(self, tokenize: Tokenize | None) -> None:
        self.tokenize = tokenize

    @abstractmethod
    def log_likelihoods(self, questions: Sequence[Question]) -> np.ndarray:
        """Only those with the same draft and the same replaced tokens are compared."""

    def doubts(self, drafts: Sequence[Draft]) -> list[np.ndarray]:
        """For each word of each draft, -ln of the chance that the model gave it."""
        questions = [Question.as_drafted(draft, word, word + 1) for draft in drafts for word in range(len(draft))]
        doubts = np.minimum(-self.log_likelihoods(questions), MAX_DOUBT)
        return np.split(doubts, np.cumsum([*map(len, drafts)])[:-1])

    def sources(self, candidates: Candidates) -> np.ndarray:
        """For each candidate, the row whose evidence counts for it."""
        return np.arange(len(candidates))

    def covers(self, draft: Draft) -> bool:
        return True

    def hears_speech(self, row: int, vocabulary: Vocabulary) -> bool:
        return True

    def propose(self, draft: Draft, index: Index, boldness: float, breadth: float) -> Candidates:
        return propose_soundalikes(draft, index, breadth)

    def measure(self, batch: Sequence[Candidates], breadth: float) -> None:
        """A candidate's loss is that of its likeliest casing, with or without its accents."""
        drafts = list(dict.fromkeys(candidates.draft for candidates in batch))
        doubts = dict(zip(drafts, self.doubts(drafts), strict=True))
        sources = [self.sources(candidates) for candidates in batch]
        for candidates, source in zip(batch, sources, strict=True):
            add_doubts(candidates, doubts[candidates.draft], source)
            prune(candidates, "decoder", breadth)
        asked = [self._questions(candidates) for candidates in batch]
        distinct = list(dict.fromkeys(question for own in asked for _, *pair in own for question in pair))
        answers = dict(zip(distinct, self.log_likelihoods(distinct).tolist(), strict=True)) if distinct else {}
        for candidates, own, source in zip(batch, asked, sources, strict=True):
            losses = np.where(candidates.is_unchanged, 0.0, np.inf)
            for row, as_drafted, as_edited in own:
                loss = answers[as_drafted] - answers[as_edited]
                if loss < losses[row]:
                    losses[row], candidates.tokens[row] = loss, list(as_edited.tokens)
            candidates.close(np.isinf(losses), Verdict.UNSPELLABLE)
            losses = np.where(np.isinf(losses[source]), losses, losses[source])
            candidates.features["root_loss"] = root(np.where(np.isinf(losses), 0, losses))
            candidates.features.update(dict.fromkeys(self.kinds, np.ones(len(candidates))))

    def _questions(self, candidates: Candidates) -> list[tuple[int, Question, Question]]:
        """For each way to write each open candidate: its row, and a question on the draft's tokens and on its own."""
        draft, questions = candidates.draft, []
        for row in np.flatnonzero(candidates.is_open & ~candidates.is_unchanged).tolist():
            first, stop = int(candidates.first[row]), int(candidates.stop[row])
            as_drafted = Question.as_drafted(draft, first, stop)
            form, key = candidates.wording(row).spoken, candidates.keys[row]
            for spelling in casings(form) if form.isascii() else [*casings(form), *casings(key)]:
                if tokens := self._tokens_of(draft, draft.in_place_of(first, stop, spelling)):
                    questions.append((row, as_drafted, as_drafted._replace(tokens=tuple(tokens))))
        return questions

    def _tokens_of(self, draft: Draft, text: str) -> list[int] | None:
        if (tokenize := self.tokenize) is None:
            return draft.vocabulary.spell(text)
        return draft.vocabulary.spell_as_trained(text, lambda variant: tokenize(draft, variant))
