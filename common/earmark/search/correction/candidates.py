"""The edits that might be made to a draft, as a table that each step of the pipeline fills in further."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from earmark.search.correction.draft import Draft
from earmark.search.lexicon.index import Index

EXTRA_WORDS = 2  # a phrase may have been heard as this many more words than it has


class Verdict(IntEnum):
    """What became of a candidate. The reasons for rejecting one are in the order of the pipeline's steps."""

    OPEN = 0
    MADE = 1
    IN_DRAFT = 2  # the model wrote the phrase itself
    NOT_EDITABLE = 3  # see `Draft.is_editable`
    SOUNDS_UNLIKE = 4
    SAME_WORD = 5  # it would turn "it" into "i t", and so into "IT"
    PRUNED = 6  # too unlikely to be worth a question to the decoder
    UNSPELLABLE = 7
    OUTWEIGHED = 8  # its cost is more than its reward
    PROTECTED = 9  # by a rule of `guards`
    OVERLAPPED = 10  # by a better candidate


@dataclass
class Candidates:
    """Row `i` would replace the draft's words `first[i]:stop[i]` with form `form[i]` of the index."""

    draft: Draft
    index: Index
    first: np.ndarray
    stop: np.ndarray
    form: np.ndarray
    features: dict[str, np.ndarray] = field(default_factory=dict)
    tokens: dict[int, list[int]] = field(default_factory=dict)  # of the rows that a decoder was asked about
    gain: np.ndarray = field(init=False)  # in nats; an edit needs more than 0
    verdict: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.gain, self.verdict = np.full(len(self), -np.inf), np.full(len(self), Verdict.OPEN.value)

    @classmethod
    def from_rows(cls, draft: Draft, index: Index, rows: np.ndarray) -> "Candidates":
        """From rows that begin with (first, stop, form)."""
        first, stop, form = np.ascontiguousarray(rows[:, :3].T, np.int64)
        return cls(draft, index, first, stop, form)

    @classmethod
    def none(cls, draft: Draft, index: Index) -> "Candidates":
        return cls.from_rows(draft, index, np.empty((0, 3)))

    @classmethod
    def everywhere(cls, draft: Draft, index: Index, phrase: str) -> "Candidates":
        """Each form of one listed phrase, on every run of words that it could replace."""
        forms = np.flatnonzero(index.owners == index.texts.index(phrase)).tolist()
        rows = [
            (first, stop, form)
            for first in range(len(draft))
            for stop in range(first + 1, min(first + longest_run(index), len(draft)) + 1)
            for form in forms
        ]
        return cls.from_rows(draft, index, np.array(rows).reshape(-1, 3))

    def __len__(self) -> int:
        return len(self.form)

    @property
    def is_open(self) -> np.ndarray:
        return self.verdict == Verdict.OPEN.value

    @property
    def is_unchanged(self) -> np.ndarray:
        """Whether the draft already has each one's words."""
        return self.features["unchanged"] > 0

    def close(self, rows: np.ndarray, verdict: Verdict) -> None:
        """Give a verdict to those of some rows, by a mask, that have none yet."""
        self.verdict[rows & self.is_open] = verdict.value

    def keys(self) -> list[str]:
        """What each would write, folded."""
        return [self.index.keys[form] for form in self.form.tolist()]


def longest_run(index: Index) -> int:
    """The most words that one edit may replace."""
    return index.max_words + EXTRA_WORDS
