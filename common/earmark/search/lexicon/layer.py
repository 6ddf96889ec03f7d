"""Some of a list's forms, with their tries. A list that grows gets a further layer, and is not compiled again."""

from functools import cached_property
from typing import Any

import numpy as np

from earmark.phrases.folding import fold_all
from earmark.phrases.sounds import pronounce
from earmark.search.lexicon.trie import NONE, Trie, build_trie, build_word_trie, find_node
from earmark.search.lexicon.vocabulary import Vocabulary


class Layer:
    """Its forms are numbered from `first` on, and `owners` has the phrase of each."""

    def __init__(self, first: int, forms: list[str], owners: np.ndarray) -> None:
        self.first, self.keys, self.owners = first, fold_all(forms), owners
        self.trie = build_word_trie(self.keys)
        if first:
            self.trie.key[self.trie.key != NONE] += first
        self.hides: list[int] = []  # the forms by which earlier layers name keys that this one has too
        self.outdates: list[int] = []  # the earlier forms of the phrases that it has anew
        self.checked: set[Vocabulary] = set()  # for what they cannot spell

    def node_of(self, key: str) -> int:
        """NONE unless it has the key."""
        node = find_node(self.trie, f"{key} ".encode(errors="replace"))
        return node if node != NONE and self.trie.key[node] != NONE else NONE

    def repeated(self) -> dict[str, list[int]]:
        """The forms of each key that it has more than once."""
        later = np.flatnonzero(self.trie.twin != NONE)
        found: dict[str, list[int]] = {}
        for place in np.union1d(later, self.trie.twin[later]).tolist() if len(later) else ():
            found.setdefault(self.keys[place], []).append(self.first + place)
        return found

    def unspellable(self, vocabulary: Vocabulary) -> set[int]:
        """The phrases that have no form here within a model's alphabet."""
        lacking = set() if vocabulary.alphabet is None else self.characters - vocabulary.alphabet - {" "}
        if not lacking and all(self.keys):
            return set()
        owners = self.owners.tolist()
        spellable = (owner for owner, key in zip(owners, self.keys, strict=True) if key and lacking.isdisjoint(key))
        return set(owners).difference(spellable)

    @cached_property
    def characters(self) -> set[str]:
        labels = np.flatnonzero(np.bincount(self.trie.label[1:])).tolist()
        return set(map(chr, labels)) if max(labels, default=0) < 128 else set("".join(self.keys))

    @cached_property
    def max_words(self) -> int:
        return 1 + max([key.count(" ") for key in self.keys if " " in key], default=0)

    @cached_property
    def sound_trie(self) -> Trie:
        """Its keys count from 0."""
        return build_trie(pronounce(self.keys))


class Joined:
    """Two lists or arrays that are indexed as one, so that the longer is never copied."""

    def __init__(self, earlier: Any, later: Any) -> None:
        self.earlier, self.later, self.cut = earlier, later, len(earlier)

    @classmethod
    def of(cls, earlier: Any, later: Any) -> Any:
        return cls(earlier, later) if len(earlier) else later

    def __len__(self) -> int:
        return self.cut + len(self.later)

    def __getitem__(self, place: Any) -> Any:
        if not isinstance(place, np.ndarray):
            return self.earlier[place] if place < self.cut else self.later[place - self.cut]
        earlier, later = self.earlier[np.minimum(place, self.cut - 1)], self.later[np.maximum(place - self.cut, 0)]
        return np.where(place < self.cut, earlier, later)
