"""A phrase list compiled for search. It needs no tokenizer, so one index serves every model."""

import copy
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from earmark.errors import EarmarkError
from earmark.phrases import Phrase, PhraseList
from earmark.phrases.endings import NO_ENDING, inflect
from earmark.phrases.folding import fold_all
from earmark.phrases.rarity import frequencies, language_code, surprisal
from earmark.phrases.spoken import spoken_forms, with_spoken_forms
from earmark.search.lexicon.layer import Joined, Layer
from earmark.search.lexicon.numbered import Numbered
from earmark.search.lexicon.runs import WordRuns
from earmark.search.lexicon.trie import NONE, Trie
from earmark.search.lexicon.vocabulary import Vocabulary

# Entries added to every list's count. The only phrase of a list is not a hundred times as likely to be spoken as one
# of a hundred, and without this it would replace words that merely resemble it.
SHORT_LIST = 20
USUAL_LIST = 100  # entries, for which the search's limits were chosen


class Wording(NamedTuple):
    """One form of a phrase, with the ending that it was spoken with."""

    phrase: str  # as listed
    text: str  # as it is written
    own_key: str
    spoken: str  # the form
    key: str
    is_given: bool  # whether the form is one of the user's own `sounds_like`


class Index:
    """A form is one way to say a phrase: its text, a `sounds_like` or a derived one. A key is a folded form.

    `forms`, `keys`, `owners` (their phrases) and `is_derived` are indexed by form.
    """

    def __init__(
        self, texts: list[str], details: dict[int, Phrase], language: str, keep: Sequence[str], may_wait: bool = True
    ) -> None:
        self.texts, self.details, self.keep = texts, details, keep
        self.language, self.frequencies = language, frequencies(language)
        self.kept = WordRuns(dict.fromkeys(keep, ""))  # the words that are never edited
        self.replaced = WordRuns({})  # and those that always become a phrase
        self.compiled: dict[Hashable, Any] = {}  # what depends on a model's vocabulary
        self.layers: list[Layer] = []
        self.forms = self.keys = self.owners = self.is_derived = cast(Any, [])  # lists or arrays, or `Joined` ones
        self.twins: dict[int, list[int]] = {}  # the best of some forms with one key, such as José and Jose -> all
        self._own_forms: dict[int, int] = {}  # of the phrases that were added later
        self._unexpanded: Index | None = None

        special = with_spoken_forms(texts)
        self.waiting = Numbered(texts, special if may_wait and language == "en" else ())
        self._weigh(np.ones(len(texts)), details)
        self._add_layer(range(len(texts)), details, [n for n in special if n not in self.waiting.entries])

    @classmethod
    def of(cls, phrases: PhraseList, language: str, keep: Sequence[str] = ()) -> "Index":
        settings = language_code(language), tuple(keep)
        if settings not in phrases.compiled:
            grown = phrases.growth and cls.of(phrases.growth.base, *settings)._grown(phrases, phrases.growth.numbers)
            phrases.compiled[settings] = grown or cls(phrases.texts, phrases.details, *settings)
        return phrases.compiled[settings]

    @property
    def complete(self) -> "Index":
        """With every form in one layer, for all that needs the whole list at once."""
        return self if len(self.layers) == 1 and not self.waiting.entries else self._flattened

    def for_words(self, words: Iterable[str]) -> "Index":
        """With the forms that have waited for a number among these folded words."""
        if not (heard := self.waiting.heard_in(words)):
            return self
        index = self._unexpanded or self
        latest = index.compiled.get("expanded")  # a draft is examined, and then written
        if latest is None or latest[0] != heard:
            entries = (number for digits in heard for number in self.waiting.by_digits[digits])
            expanded = index._copy()
            expanded._add_layer((), {}, [number for number in entries if number not in self._own_forms])
            expanded._unexpanded = index
            latest = index.compiled["expanded"] = heard, expanded
        return latest[1]

    def find_by_letters(self, walk: Callable[[Trie], np.ndarray]) -> np.ndarray:
        """The rows of a walk through the keys, which begin with (first word, stop word, form)."""
        found = walk(self.layers[0].trie)
        for layer in self.layers[1:]:
            found = np.concatenate([found[~np.isin(found[:, 2], layer.hides)], walk(layer.trie)])
        return found

    def find_by_sounds(self, walk: Callable[[Trie], np.ndarray]) -> np.ndarray:
        """The same through their sounds."""
        found = walk(self.layers[0].sound_trie)
        for layer in self.layers[1:]:
            own = walk(layer.sound_trie)
            own[:, 2] += layer.first
            found = np.concatenate([found[~np.isin(found[:, 2], layer.outdates)], own])
        return found

    def text(self, form: int) -> str:
        """The user's spelling."""
        return self.texts[self.owners[form]]

    def wording(self, form: int, ending: int = NO_ENDING) -> Wording:
        owner = int(self.owners[form])
        phrase, spoken, details = self.texts[owner], self.forms[form], self.details.get(owner)
        is_given = details is not None and spoken in details.sounds_like
        if ending == NO_ENDING:
            own_key = self.keys[self._own_forms.get(owner, owner)]
            return Wording(phrase, phrase, own_key, spoken, self.keys[form], is_given)
        text, spoken = inflect(phrase, ending), inflect(spoken, ending)
        own_key, key = fold_all([text, spoken])
        return Wording(phrase, text, own_key, spoken, key, is_given)

    def favors(self, forms: np.ndarray) -> np.ndarray:
        """The nats by which the user's weights make each of some forms likelier."""
        return np.log(self._weights[self.owners[forms]] * self._favor_per_weight)

    def has(self, key: str) -> bool:
        return any(layer.node_of(key) != NONE for layer in self.layers)

    def surprisal(self, key: str) -> float:
        return surprisal(key, self.frequencies)

    def unspellable(self, vocabulary: Vocabulary, layers: Sequence[Layer] | None = None) -> list[str]:
        """The phrases, of all the layers or of some, that have no form within a model's alphabet."""
        lost: set[int] = set()
        for layer in self.layers if layers is None else layers:
            lost = (lost and lost.difference(layer.owners.tolist())) | layer.unspellable(vocabulary)
        letters = vocabulary.alphabet or ()
        lost -= {n for n in lost & self.waiting.entries if all(c in letters for c in self.keys[n] if c.isalpha())}
        return sorted(self.texts[number] for number in lost)

    @property
    def max_words(self) -> int:
        """Of any key."""
        return max(layer.max_words for layer in self.layers)

    @cached_property
    def _flattened(self) -> "Index":
        return Index(self.texts, self.details, self.language, self.keep, may_wait=False)

    def _copy(self) -> "Index":
        other = copy.copy(self)
        other.compiled, other.twins = {}, dict(self.twins)
        vars(other).pop("_flattened", None)
        return other

    def _grown(self, phrases: PhraseList, numbers: list[int]) -> "Index | None":
        """Of the list in which these entries are new or changed. None if a changed one has lost a form."""
        index = self._copy()
        index.texts, index.details = phrases.texts, phrases.details
        index._own_forms = self._own_forms | {number: len(self.forms) + i for i, number in enumerate(numbers)}
        details = {number: phrases.details[number] for number in numbers if number in phrases.details}
        special = [numbers[i] for i in with_spoken_forms([phrases.texts[number] for number in numbers])]
        index._weigh(np.concatenate([self._weights, np.ones(len(phrases) - len(self.texts))]), details)
        layer = index._add_layer(numbers, details, special)
        if changed := [number for number in numbers if number < len(self.texts)]:
            layer.outdates = np.flatnonzero(np.isin(self.owners[np.arange(len(self.forms))], changed)).tolist()
        renewed = set(zip(layer.keys, layer.owners.tolist(), strict=True))
        return index if all((self.keys[form], self.owners[form]) in renewed for form in layer.outdates) else None

    def _weigh(self, weights: np.ndarray, details: dict[int, Phrase]) -> None:
        """`details` are those that `weights` and the replacements still lack."""
        weights[list(details)] = [phrase.weight for phrase in details.values()]
        others = weights[weights != 1].tolist()
        total = len(weights) - len(others) + math.fsum(others)
        self._weights, self._favor_per_weight = weights, (len(weights) + SHORT_LIST) / (total + SHORT_LIST)
        self.even_share = -math.log(len(weights) + SHORT_LIST)  # ln of each phrase's share, if all had one weight
        self.best_favor = max(math.log((weights.max(initial=0) or 1) * self._favor_per_weight), 0)
        self.crowding = crowding(len(weights), USUAL_LIST)
        self.replaced = WordRuns(_replacements(details.values(), self.replaced.values))

    def _add_layer(self, numbers: Sequence[int], details: dict[int, Phrase], to_derive: Iterable[int]) -> Layer:
        """The texts of some entries, the `sounds_like` of `details`, and the forms derived from some more."""
        own = [self.texts[number] for number in numbers] if self.layers else self.texts
        extra = [(number, form) for number, phrase in details.items() for form in phrase.sounds_like]
        extra += [(number, form) for number in to_derive for form in spoken_forms(self.texts[number], self.language)]
        forms = own + [form for _, form in extra] if extra else own
        if not forms and self.layers:
            return self.layers[-1]
        owners = np.arange(len(forms))
        owners[len(own) :] = [number for number, _ in extra]
        if self.layers:
            owners[: len(own)] = numbers
        layer = Layer(len(self.forms), forms, owners)
        self.forms, self.keys = Joined.of(self.forms, forms), Joined.of(self.keys, layer.keys)
        self.owners = Joined.of(self.owners, owners)
        self.is_derived = Joined.of(self.is_derived, np.arange(len(forms)) >= len(own))
        self._rank_twins(layer, set(numbers) if self.layers else set())
        self.layers = [*self.layers, layer]
        return layer

    def _rank_twins(self, layer: Layer, renewed: set[int]) -> None:
        """Let a new layer's trie name each key by a form that does not depend on the order of the list."""
        twins = layer.repeated()
        for key, form in {key: layer.first + i for i, key in enumerate(layer.keys)}.items() if self.layers else ():
            if (earlier := self._form_of(key)) != NONE:
                layer.hides.append(earlier)
                others = (each for each in self.twins.pop(earlier, [earlier]) if self.owners[each] not in renewed)
                twins[key] = [*twins.get(key, [form]), *others]
        for key, forms in twins.items():
            forms.sort(key=self._rank)
            layer.trie.key[layer.node_of(key)], self.twins[forms[0]] = forms[0], forms

    def _form_of(self, key: str) -> int:
        """The one that names a key, or NONE."""
        nodes = ((layer, layer.node_of(key)) for layer in reversed(self.layers))
        return next((int(layer.trie.key[node]) for layer, node in nodes if node != NONE), NONE)

    def _rank(self, form: int) -> tuple[float, bool, str, str]:
        return -self._weights[self.owners[form]], self.is_derived[form], self.text(form), self.forms[form]


def crowding(entries: int, usual: int | None) -> float:
    """The nats by which each entry of a longer list than the usual one is less likely to be spoken."""
    return math.log(max(entries / usual, 1)) if usual else 0.0


def _replacements(phrases: Iterable[Phrase], earlier: Mapping[str, str]) -> dict[str, str]:
    """The phrase of each folded `replaces`."""
    found = dict(earlier)
    for phrase in phrases:
        for key in filter(None, fold_all(phrase.replaces)):
            if found.get(key, phrase.text).casefold() != phrase.text.casefold():
                first, second = sorted([found[key], phrase.text])
                raise EarmarkError(f'"{first}" and "{second}" both replace "{key}": leave it under one of them')
            found[key] = phrase.text
    return found
