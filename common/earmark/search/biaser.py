"""The pipeline: draft, candidates, evidence, judge, edits. A list can only edit a draft, and every edit is reported."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from earmark.errors import EarmarkError, EarmarkWarning, UnspellableWarning
from earmark.options import Options
from earmark.phrases import PhraseList
from earmark.phrases.language import UNKNOWN, guess_language
from earmark.search.correction import judge
from earmark.search.correction.candidates import Candidates
from earmark.search.correction.details import detail
from earmark.search.correction.draft import Draft, words_of
from earmark.search.correction.edits import Edit
from earmark.search.correction.features import describe
from earmark.search.correction.recording import NOTHING, Heard
from earmark.search.correction.result import Correction
from earmark.search.correction.selection import select
from earmark.search.correction.weighing import weigh
from earmark.search.correction.writing import write
from earmark.search.evidence import Evidence, choose_evidence, is_speech
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.vocabulary import Vocabulary

MAX_NAMED = 5  # unspellable phrases in a warning


class Biaser:
    """One list, compiled for one model. It keeps nothing from one transcript to the next, so threads can share it."""

    def __init__(self, phrases: PhraseList, vocabulary: Vocabulary, options: Options) -> None:
        self.phrases, self.vocabulary, self.options = phrases, vocabulary, options
        self.index = self._index_in(options.language or "en")
        if unchecked := [layer for layer in self.index.layers if vocabulary not in layer.checked]:
            for layer in unchecked:
                layer.checked.add(vocabulary)
            if message := self.unspellable(unchecked):
                warnings.warn(message, UnspellableWarning, stacklevel=3)

    def unspellable(self, layers: Sequence[Any] | None = None) -> str | None:
        """A message that names the phrases which the model cannot spell, in some of the index's layers or in all."""
        if not (phrases := self.index.unspellable(self.vocabulary, list(layers or self.index.layers))):
            return None
        named = ", ".join(f'"{phrase}"' for phrase in phrases[:MAX_NAMED])
        more = f" and {len(phrases) - MAX_NAMED} more" if len(phrases) > MAX_NAMED else ""
        return f"the model cannot spell {named}{more}: add a sounds_like in the model's own letters"

    def index_for(self, draft: Draft) -> Index:
        """In the user's language, or else in the one that the model heard, or else in that of the draft's words."""
        if self.options.language or not self.phrases:
            return self.index
        return self._index_in(draft.language or guess_language(draft.keys))

    def _index_in(self, language: str) -> Index:
        index = Index.of(self.phrases, language, self.options.keep)
        if self.phrases and not index.frequencies:
            named = "the language of this speech" if language == UNKNOWN else f'"{index.language}"'
            message = f"there are no word frequencies for {named}, so the list makes fewer edits"
            warnings.warn(message, EarmarkWarning, stacklevel=1)
        return index

    @property
    def searches(self) -> bool:
        return bool(self.phrases) and self.options.strength > 0

    def respell(self, text: str) -> str:
        """A text with the phrases that it already has spelled as the user did."""
        return write(text, words_of(text), [], self.index).text


def correct(drafts: Sequence[Draft], biasers: Sequence[Biaser], **search: Any) -> list[Correction]:
    """Each draft's edits by its own list, as a recording by itself. Keyword arguments are those of `examine`."""
    return [decide([candidates])[0] for candidates in examine(drafts, biasers, **search)]


def examine(
    drafts: Sequence[Draft],
    biasers: Sequence[Biaser],
    breadth: float = 1.0,
    propose: Callable[[Draft, Index], Candidates] | None = None,
    turn: AbstractContextManager[Any] | None = None,
) -> list[Candidates]:
    """Each draft's candidates, with all that the model and the draft itself say of them.

    `breadth` loosens the pruning, and `propose` takes the place of the evidence's own search for candidates.
    `turn` is held while the model is asked, if other threads use it too.
    """
    examined, to_measure = [], dict[Evidence, list[Candidates]]()
    for draft, biaser in zip(drafts, biasers, strict=True):
        index = biaser.index_for(draft).for_words(draft.keys)
        if not (evidence := _evidence_for(draft, biaser)):
            examined.append(Candidates.none(draft, index))
            continue
        boldness = judge.boldness(biaser.options.strength)
        candidates = propose(draft, index) if propose else evidence.propose(draft, index, boldness, breadth)
        candidates.boldness = boldness
        examined.append(candidates)
        if len(candidates):
            describe(candidates)
            to_measure.setdefault(evidence, []).append(candidates)

    for evidence, batch in to_measure.items():
        with turn if turn and evidence.is_costly else nullcontext():
            evidence.measure(batch, breadth)
        for candidates in batch:
            detail(candidates)
    return examined


def decide(recording: Sequence[Candidates], elsewhere: Heard = NOTHING) -> list[Correction]:
    """The edits of all the drafts of one recording. `elsewhere` is any more of it, as in a stream."""
    return [
        Correction(candidates, [Edit.of(candidates, row) for row in select(candidates)], heard)
        for candidates, heard in zip(recording, weigh(recording, elsewhere), strict=True)
    ]


def correct_nbest(nbests: Sequence[Sequence[Draft]], biasers: Sequence[Biaser]) -> list[dict[int, Correction]]:
    """For each utterance, the corrections of its hypotheses by rank. One that becomes like a better one is left out."""
    drafts = [draft for nbest in nbests for draft in nbest]
    corrections = iter(correct(drafts, [biaser for nbest, biaser in zip(nbests, biasers, strict=True) for _ in nbest]))
    results = []
    for nbest, biaser in zip(nbests, biasers, strict=True):
        distinct: dict[object, tuple[int, Correction]] = {}
        for rank, correction in zip(range(len(nbest)), corrections, strict=False):
            distinct.setdefault(tuple(correction.tokens) if biaser.phrases else rank, (rank, correction))
        results.append(dict(distinct.values()))
    return results


def _evidence_for(draft: Draft, biaser: Biaser) -> Evidence | None:
    """None if there is nothing to correct."""
    if not biaser.searches or draft.steered or not len(draft):
        return None
    if not draft.evidence:
        raise EarmarkError("this back end's drafts have no evidence, so the list would be ignored")
    if not is_speech(draft.evidence, draft.row, draft.vocabulary):
        return None
    if not (evidence := choose_evidence(draft)):
        raise EarmarkError("this recording is too long to bias in one piece: transcribe it with earmark.load")
    return evidence
