"""A phrase list compiled for search. It needs no tokenizer, so one index serves every model."""

import math
from functools import cached_property

import numpy as np

from earmark.phrases import PhraseList
from earmark.phrases.folding import fold_all
from earmark.phrases.rarity import frequencies, surprisal
from earmark.phrases.sounds import pronounce
from earmark.search.trie import NONE, Trie, build_trie, build_trie_from_lines


class Index:
    """A form is one way to say a phrase: its own text, or one of its `sounds_like`. A key is a folded form."""

    def __init__(self, phrases: PhraseList, language: str) -> None:
        self.texts, self.details = phrases.texts, phrases.details
        self.frequencies = frequencies(language)
        extra = [(number, form) for number, phrase in phrases.details.items() for form in phrase.sounds_like]
        self.forms = self.texts + [form for _, form in extra] if extra else self.texts
        self.keys = fold_all(self.forms)
        self.owners = np.arange(len(self.forms))  # the phrase of each form
        self.owners[len(phrases) :] = [number for number, _ in extra]

        weights = np.ones(len(phrases))
        weights[list(phrases.details)] = [phrase.weight for phrase in phrases.details.values()]
        total = len(phrases) - len(phrases.details) + math.fsum(phrase.weight for phrase in phrases.details.values())
        self.shares = np.log(weights / total)[self.owners]  # -ln N, for N entries of equal weight

        # A key ends with the boundary after its last word, so a match cannot stop inside a word.
        self.trie = build_trie_from_lines(" \n".join([*self.keys, ""]).encode(errors="replace"))
        self.twins: dict[int, list[int]] = {}  # the best of some forms with one key, such as José and Jose -> all
        if (self.trie.twin != NONE).any():
            self._rank_twins()

    @classmethod
    def of(cls, phrases: PhraseList, language: str) -> "Index":
        if (cls, language) not in phrases.compiled:
            phrases.compiled[cls, language] = cls(phrases, language)
        return phrases.compiled[cls, language]

    def text(self, form: int) -> str:
        """The user's spelling."""
        return self.texts[self.owners[form]]

    def surprisal(self, key: str) -> float:
        return surprisal(key, self.frequencies)

    @cached_property
    def sound_trie(self) -> Trie:
        return build_trie(pronounce(self.keys))

    def _rank_twins(self) -> None:
        """Let the trie name a form that does not depend on the order of the list."""
        ends = np.flatnonzero(self.trie.key != NONE)
        for node in ends[self.trie.twin[self.trie.key[ends]] != NONE]:
            forms = [int(self.trie.key[node])]
            while self.trie.twin[forms[-1]] != NONE:
                forms.append(int(self.trie.twin[forms[-1]]))
            forms.sort(key=lambda form: (-self.shares[form], form >= len(self.texts), self.text(form), self.forms[form]))
            self.trie.key[node], self.twins[forms[0]] = forms[0], forms
