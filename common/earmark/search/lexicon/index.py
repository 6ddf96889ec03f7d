"""A phrase list compiled for search. It needs no tokenizer, so one index serves every model."""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from earmark.errors import EarmarkError
from earmark.phrases import PhraseList
from earmark.phrases.endings import NO_ENDING, inflect
from earmark.phrases.folding import fold_all
from earmark.phrases.rarity import frequencies, language_code, surprisal
from earmark.phrases.sounds import pronounce
from earmark.phrases.spoken import derive_forms
from earmark.search.lexicon.runs import WordRuns
from earmark.search.lexicon.trie import NONE, Trie, build_trie, build_trie_from_lines, find_key
from earmark.search.lexicon.vocabulary import Vocabulary

# Entries added to every list's count. The only phrase of a list is not a hundred times as likely to be spoken as one
# of a hundred, and without this it would replace words that merely resemble it.
SHORT_LIST = 20


class Wording(NamedTuple):
    """One form of a phrase, with the ending that it was spoken with."""

    phrase: str  # as listed
    text: str  # as it is written
    own_key: str
    spoken: str  # the form
    key: str
    is_given: bool  # whether the form is one of the user's own `sounds_like`


class Index:
    """A form is one way to say a phrase: its text, a `sounds_like` or a derived one. A key is a folded form."""

    def __init__(self, phrases: PhraseList, language: str, keep: tuple[str, ...] = ()) -> None:
        self.texts, self.details = phrases.texts, phrases.details
        self.language, self.frequencies = language, frequencies(language)
        self.kept = WordRuns(dict.fromkeys(keep, ""))  # the words that are never edited
        self.replaced = WordRuns(_replacements(phrases))  # and those that always become a phrase
        self.compiled: dict[Hashable, Any] = {}  # what depends on a model's vocabulary
        extra = [(number, form) for number, phrase in phrases.details.items() for form in phrase.sounds_like]
        extra += derive_forms(self.texts, language)
        self.forms = self.texts + [form for _, form in extra] if extra else self.texts
        self.keys = fold_all(self.forms)
        self.owners = np.arange(len(self.forms))  # the phrase of each form
        self.owners[len(phrases) :] = [number for number, _ in extra]

        weights = np.ones(len(phrases))
        weights[list(phrases.details)] = [phrase.weight for phrase in phrases.details.values()]
        total = len(phrases) - len(phrases.details) + math.fsum(phrase.weight for phrase in phrases.details.values())
        self.shares = np.log(weights / (total + SHORT_LIST))[self.owners]  # about -ln N, for N entries of weight 1
        self.even_share = -math.log(len(phrases) + SHORT_LIST)  # if all had the same weight
        self.favors = self.shares - self.even_share  # the nats by which the user's weights make each form likelier
        self.best_favor = float(self.favors.max(initial=0))
        self.crowding = math.log(max(len(phrases) / 100, 1))

        # A key ends with the boundary after its last word, so a match cannot stop inside a word.
        self.trie = build_trie_from_lines(" \n".join([*self.keys, ""]).encode(errors="replace"))
        self.twins: dict[int, list[int]] = {}  # the best of some forms with one key, such as José and Jose -> all
        if (self.trie.twin != NONE).any():
            self._rank_twins()

    @classmethod
    def of(cls, phrases: PhraseList, language: str, keep: Sequence[str] = ()) -> "Index":
        settings = language_code(language), tuple(keep)
        if settings not in phrases.compiled:
            phrases.compiled[settings] = cls(phrases, *settings)
        return phrases.compiled[settings]

    def text(self, form: int) -> str:
        """The user's spelling."""
        return self.texts[self.owners[form]]

    def wording(self, form: int, ending: int = NO_ENDING) -> Wording:
        owner = int(self.owners[form])
        phrase, spoken, details = self.texts[owner], self.forms[form], self.details.get(owner)
        is_given = details is not None and spoken in details.sounds_like
        if ending == NO_ENDING:
            return Wording(phrase, phrase, self.keys[owner], spoken, self.keys[form], is_given)
        text, spoken = inflect(phrase, ending), inflect(spoken, ending)
        own_key, key = fold_all([text, spoken])
        return Wording(phrase, text, own_key, spoken, key, is_given)

    def has(self, key: str) -> bool:
        return find_key(self.trie, f"{key} ".encode(errors="replace")) != NONE

    def surprisal(self, key: str) -> float:
        return surprisal(key, self.frequencies)

    def unspellable(self, vocabulary: Vocabulary) -> list[str]:
        """The phrases that have no form within a model's alphabet."""
        lacking = set() if vocabulary.alphabet is None else self.characters - vocabulary.alphabet - {" "}
        if not lacking and all(self.keys):
            return []
        owners_and_keys = zip(self.owners.tolist(), self.keys, strict=True)
        spellable = {owner for owner, key in owners_and_keys if key and lacking.isdisjoint(key)}
        return sorted(text for number, text in enumerate(self.texts) if number not in spellable)

    @cached_property
    def characters(self) -> set[str]:
        """Those of the keys."""
        labels = np.flatnonzero(np.bincount(self.trie.label[1:])).tolist()
        return set(map(chr, labels)) if max(labels, default=0) < 128 else set("".join(self.keys))

    @cached_property
    def max_words(self) -> int:
        """Of any key."""
        return 1 + max([key.count(" ") for key in self.keys if " " in key], default=0)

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
            forms.sort(
                key=lambda form: (-self.shares[form], form >= len(self.texts), self.text(form), self.forms[form])
            )
            self.trie.key[node], self.twins[forms[0]] = forms[0], forms


def _replacements(phrases: PhraseList) -> dict[str, str]:
    """The phrase of each folded `replaces`."""
    found: dict[str, str] = {}
    for phrase in phrases.details.values():
        for key in filter(None, fold_all(phrase.replaces)):
            if found.setdefault(key, phrase.text) != phrase.text:
                first, second = sorted([found[key], phrase.text])
                raise EarmarkError(f'"{first}" and "{second}" both replace "{key}": leave it under one of them')
    return found
