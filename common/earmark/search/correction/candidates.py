"""The edits that might be made to a draft, as a table that each step of the pipeline fills in further."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from earmark.phrases.endings import ENDINGS, NO_ENDING, inflect
from earmark.search.correction.draft import Draft
from earmark.search.lexicon.index import Index, Wording

EXTRA_WORDS = 2  # a phrase may have been heard as this many more words than it has


class Verdict(IntEnum):
    """What became of a candidate. The reasons for rejecting one are in the order of the pipeline's steps."""

    OPEN = 0
    MADE = 1
    IN_DRAFT = 2  # the model wrote the phrase itself
    NOT_EDITABLE = 3  # see `Draft.is_editable`
    SOUNDS_UNLIKE = 4
    SAME_WORD = 5  # it would turn "it" into "i t", and so into "IT"
    PRUNED = 6  # by the screen
    UNSPELLABLE = 7
    OUTWEIGHED = 8  # it is expected to cost more than it gains
    PROTECTED = 9  # by a rule of `guards`
    OVERLAPPED = 10  # by a better candidate


class Changes(NamedTuple):
    """What each candidate would change: words `first:stop` of the draft become `keys`."""

    first: np.ndarray
    stop: np.ndarray
    keys: list[str]


@dataclass
class Candidates:
    """Row `i` would replace the draft's words `first[i]:stop[i]` with the index's `form[i]` and `ending[i]`."""

    draft: Draft
    index: Index
    first: np.ndarray
    stop: np.ndarray
    form: np.ndarray
    ending: np.ndarray
    gain: np.ndarray  # in nats; an edit needs more than 0
    chance: np.ndarray  # that it is right
    verdict: np.ndarray
    features: dict[str, np.ndarray] = field(default_factory=dict)
    tokens: dict[int, list[int]] = field(default_factory=dict)  # of the rows that a decoder was asked about
    boldness: float = 0.0  # nats that are added to every gain

    @classmethod
    def from_rows(cls, draft: Draft, index: Index, rows: np.ndarray) -> "Candidates":
        """From rows that begin with (first, stop, form). Where the draft has an ending, each is also tried with it."""
        first, stop, form = rows[:, :3].T.astype(np.int64)
        heard = draft.endings[stop - 1] * (index.language == "en")
        inflected = [
            row
            for row in np.flatnonzero(heard).tolist()
            if _takes_ending(index, form[row], heard[row], draft.keys[stop[row] - 1])
        ]
        first, stop, form = (np.concatenate([column, column[inflected]]) for column in (first, stop, form))
        ending, count = np.concatenate([np.full(len(rows), NO_ENDING), heard[inflected]]), len(form)
        unjudged = np.full(count, -np.inf), np.zeros(count), np.full(count, Verdict.OPEN.value)
        return cls(draft, index, first, stop, form, ending, *unjudged)

    @classmethod
    def none(cls, draft: Draft, index: Index) -> "Candidates":
        return cls.from_rows(draft, index, np.empty((0, 3)))

    @classmethod
    def everywhere(cls, draft: Draft, index: Index, phrase: str) -> "Candidates":
        """Each form of one listed phrase, on every run of words that it could replace."""
        is_own = index.owners[np.arange(len(index.forms))] == index.texts.index(phrase)
        forms = set(np.flatnonzero(is_own).tolist()).difference(*(layer.outdates for layer in index.layers))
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

    def wording(self, row: int) -> Wording:
        return self.index.wording(int(self.form[row]), int(self.ending[row]))

    @cached_property
    def keys(self) -> list[str]:
        """What each would write, folded."""
        keys = [self.index.keys[form] for form in self.form.tolist()]
        for row in np.flatnonzero(self.ending).tolist():
            keys[row] = self.wording(row).key
        return keys

    @cached_property
    def changes(self) -> Changes:
        """Leaves out the words that are already right at a candidate's ends, which are its anchors.

        "Anna Karenina" is no better a fit for "Anna Petrovna" than "Karenina" is for "Petrovna".
        """
        draft, changes = self.draft, Changes(self.first.copy(), self.stop.copy(), list(self.keys))
        for i, key in enumerate(self.keys):
            if " " not in key:
                continue
            words, first, stop = key.split(), int(self.first[i]), int(self.stop[i])
            if draft.key(first, stop) == key:
                continue
            while min(len(words), stop - first) > 1 and words[0] == draft.keys[first] and draft.is_whole[first + 1]:
                words, first = words[1:], first + 1
            while min(len(words), stop - first) > 1 and words[-1] == draft.keys[stop - 1]:
                words, stop = words[:-1], stop - 1
            changes.first[i], changes.stop[i], changes.keys[i] = first, stop, " ".join(words)
        return changes

    def without_evidence(self) -> "Candidates":
        """Only the open ones, and none of the model's outputs: what is kept until a long recording ends."""
        rows = np.flatnonzero(self.is_open)
        columns = ("first", "stop", "form", "ending", "gain", "chance", "verdict")
        return replace(
            self,
            draft=replace(self.draft, evidence=()),
            features={name: values[rows] for name, values in self.features.items()},
            tokens={new: self.tokens[old] for new, old in enumerate(rows.tolist()) if old in self.tokens},
            **{name: getattr(self, name)[rows] for name in columns},
        )


def _takes_ending(index: Index, form: int, ending: int, drafted: str) -> bool:
    """Not if the phrase ends that way already, or is listed with that ending too."""
    key = index.keys[form]
    inflected = inflect(key, ending)
    if key.endswith(ENDINGS[ending]) and not drafted.endswith(inflected[-3:]):
        return False
    return key.isascii() and (index.text(form)[-2:] + key[-2:]).isalpha() and not index.has(inflected)


def longest_run(index: Index) -> int:
    """The most words that one edit may replace."""
    return index.max_words + EXTRA_WORDS
