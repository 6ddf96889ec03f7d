"""A candidate with its verdict, and what a set of edits does to a draft's tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from earmark.search.correction.candidates import Candidates, Verdict

T = TypeVar("T")

MAX_CONFIDENCE = 0.999  # 1 is kept for a phrase that the draft had


@dataclass(frozen=True)
class Edit:
    """A phrase in the place of a run of a draft's words."""

    phrase: str  # as listed
    text: str  # with the ending that was spoken
    words: range
    replaced: str
    gain: float  # in nats; it needs more than 0
    confidence: float  # the chance that it is right
    verdict: Verdict
    old_tokens: range  # of the draft
    new_tokens: list[int]

    @classmethod
    def of(cls, candidates: Candidates, row: int) -> "Edit":
        draft, wording = candidates.draft, candidates.wording(row)
        first, stop = int(candidates.first[row]), int(candidates.stop[row])
        old_tokens = draft.token_range(first, stop)
        spellings = (draft.in_place_of(first, stop, text) for text in (wording.spoken, wording.key))
        spelled = filter(None, map(draft.vocabulary.spell, spellings))
        return cls(
            phrase=wording.phrase,
            text=wording.text,
            words=range(first, stop),
            replaced=draft.written(first, stop),
            gain=float(candidates.gain[row]),
            confidence=min(round(float(candidates.chance[row]), 4), MAX_CONFIDENCE),
            verdict=Verdict(candidates.verdict[row]),
            old_tokens=old_tokens,
            new_tokens=candidates.tokens.get(row) or next(spelled, draft.tokens[old_tokens.start : old_tokens.stop]),
        )

    def shifted(self, words: int, tokens: int = 0) -> "Edit":
        """The same in a draft that has that many more words and tokens before it."""
        return replace(
            self,
            words=range(self.words.start + words, self.words.stop + words),
            old_tokens=range(self.old_tokens.start + tokens, self.old_tokens.stop + tokens),
        )


def splice(values: Sequence[T], edits: Sequence[Edit], new_values: Callable[[Edit], Sequence[T]]) -> list[T]:
    """From a value for each of a draft's tokens, one for each edited token. The edits are in order."""
    spliced, position = list[T](), 0
    for edit in edits:
        spliced += [*values[position : edit.old_tokens.start], *new_values(edit)]
        position = edit.old_tokens.stop
    return [*spliced, *values[position:]]


def edit_tokens(tokens: Sequence[int], edits: Sequence[Edit]) -> list[int]:
    return splice(tokens, edits, lambda edit: edit.new_tokens)


def carry_over(values: Sequence[T], edits: Sequence[Edit]) -> list[T]:
    """Something known of each token, such as its frame: an edit's new tokens spread over its old ones."""

    def spread(edit: Edit) -> list[T]:
        step = (len(edit.old_tokens) - 1) / max(len(edit.new_tokens) - 1, 1)
        return [values[edit.old_tokens[round(i * step)]] for i in range(len(edit.new_tokens))]

    return splice(values, edits, spread)
