"""One list, compiled for one model: everything that a plugin asks of the search."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earmark.errors import EarmarkError, UnspellableWarning
from earmark.options import Options
from earmark.phrases import PhraseList
from earmark.phrases.folding import find_words, split_possessives
from earmark.search.alignment import force_align, realign
from earmark.search.constants import VERIFIER
from earmark.search.draft import Draft, Edit
from earmark.search.index import Index
from earmark.search.judge import Weights
from earmark.search.probe import PROBE
from earmark.search.respell import Respelled, find_phrases
from earmark.search.shortlist import shortlist
from earmark.search.spotter import Posteriors, spot
from earmark.search.swaps import Swap
from earmark.search.verifier import Losses, Tokenize, verify
from earmark.search.vocabulary import SPECIAL, Vocabulary
from earmark.transcript import Match, TimedWord, Transcript

MAX_CELLS = 50_000_000  # tokens by frames in one alignment: about a quarter of an hour of speech
MAX_NAMED = 5  # unspellable phrases in a warning


class Change(NamedTuple):
    """An edit that was made. Its words are counted in the new text."""

    first: int
    replaced: str
    confidence: float


class Biaser:
    """It keeps nothing from one transcript to the next, so threads can share it."""

    def __init__(self, phrases: PhraseList, vocabulary: Vocabulary, options: Options) -> None:
        self.phrases, self.vocabulary, self.options = phrases, vocabulary, options
        self.index = Index.of(phrases, options.language or "en")
        if vocabulary not in self.index.compiled:
            self.index.compiled[vocabulary] = unspellable(self.index, vocabulary)
            _warn_of(self.index.compiled[vocabulary])

    @property
    def searches(self) -> bool:
        return bool(self.phrases) and self.options.strength > 0

    def steers(self, beam: int) -> bool:
        """Whether a search gets rewards. A greedy one cannot take them back, so it is left to the verifier."""
        return self.options.strength > 0 and (beam > 1 or not self.options.verify)

    def require_verifier(self) -> None:
        """For a search that takes no rewards."""
        if self.searches and not self.options.verify:
            raise EarmarkError("this decoder takes no rewards, so verify=false would ignore the list: leave it on")

    def spot(self, log_probs: np.ndarray, blank: int) -> tuple[np.ndarray | None, list[Change]]:
        """A CTC model's (frames, vocab) output with the phrases on its greedy path, or None if nothing changes."""
        if not self.searches:
            return None, []
        posteriors = Posteriors(log_probs, self.vocabulary, blank)
        swaps, changes = self._spot(posteriors)
        if not swaps:
            return None, []
        certainty = [change.confidence for change in changes]
        rewritten = realign(posteriors.log_probs, blank, posteriors.tokens, posteriors.spans, swaps, certainty)
        return rewritten, [] if rewritten is None else changes

    def correct(self, tokens: list[int], log_probs: np.ndarray, blank: int) -> tuple[list[Swap], list[Change]] | None:
        """The spotter's swaps for another head's hypothesis, or None if the CTC head's frames cannot be lined up."""
        if not (self.searches and self.options.verify):
            return [], []
        path = (
            force_align(log_probs, np.array(tokens, np.int64), blank)
            if len(tokens) * len(log_probs) < MAX_CELLS
            else []
        )
        return self._spot(Posteriors(log_probs, self.vocabulary, blank, np.asarray(path))) if len(path) else None

    def verify(
        self, tokens: list[int], tokenize: Tokenize, losses: Losses, weights: Weights = VERIFIER
    ) -> tuple[list[Swap], list[Change]]:
        """The swaps that put phrases into a decoder's hypothesis."""
        if not (self.searches and self.options.verify):
            return [], []
        draft = Draft(self.vocabulary.read(tokens), self.index)
        if probe := PROBE.get():
            probe.in_decoder(draft, tokenize, losses, weights, self.options.strength)
        return self._record(draft, verify(draft, tokenize, losses, weights, self.options.strength))

    def shortlist(self, log_probs: np.ndarray, blank: int) -> list[int]:
        """The phrases that a CTC model's output might hold, by their numbers in the list."""
        return shortlist(Posteriors(log_probs, self.vocabulary, blank), self.index)

    def respell(self, text: str, changes: Sequence[Change] = ()) -> Respelled:
        words = split_possessives(find_words(SPECIAL.sub(lambda token: " " * len(token.group()), text)))
        edited = {change.first: change for change in changes}
        found = find_phrases(text, words, self.index, edited) if self.phrases else []
        matches = []
        for phrase, first, stop, start, end in found:
            made = [edited[word] for word in range(first, stop) if word in edited]
            whole = made[0] if made else Change(first, text[start:end], 1.0)
            matches.append(Match(phrase, None, None, round(whole.confidence, 4), whole.replaced))
        return Respelled(text, words, found, matches)

    def transcript(
        self, text: str, changes: Sequence[Change], tokens: list[int], times: np.ndarray | None
    ) -> Transcript:
        """`text` is what the tokens write, and `times` their (tokens, 2) seconds if the decoder tells them."""
        respelled, reading = self.respell(text, changes), self.vocabulary.read(tokens)
        if times is None or len(reading.words) != len(respelled.words) or not reading.words:
            return Transcript(respelled.text, tuple(respelled.matches))
        starts, ends = times[reading.firsts, 0].round(3).tolist(), times[reading.stops - 1, 1].round(3).tolist()
        matches = [
            Match(match.phrase, starts[found.first], ends[found.stop - 1], match.confidence, match.replaced)
            for match, found in zip(respelled.matches, respelled.found, strict=True)
        ]
        words = [TimedWord(part.new, starts[part.first], ends[part.stop - 1]) for part in respelled.parts()]
        return Transcript(respelled.text, tuple(matches), tuple(words))

    def _spot(self, posteriors: Posteriors) -> tuple[list[Swap], list[Change]]:
        draft = Draft(posteriors.reading, self.index)
        if probe := PROBE.get():
            probe.in_posteriors(posteriors, draft, self.options.strength)
        edits = spot(posteriors, draft, self.options.strength)
        return self._record(draft, [(edit, swap) for edit in edits if (swap := self._swap(draft, edit))])

    def _swap(self, draft: Draft, edit: Edit) -> Swap | None:
        start, stop, before, after = draft.tokens_around(edit.first, edit.stop)
        forms = (self.index.forms[edit.form], self.index.keys[edit.form])
        tokens = next(filter(None, (self.vocabulary.spell(before + form + after) for form in forms)), None)
        return Swap(start, stop, tokens) if tokens else None

    def _record(self, draft: Draft, made: list[tuple[Edit, Swap]]) -> tuple[list[Swap], list[Change]]:
        swaps: list[Swap] = []
        changes, shift = [], 0
        for edit, swap in made:
            if not swaps or swaps[-1].stop <= swap.start:  # two words can share a token
                swaps.append(swap)
                changes.append(
                    Change(edit.first + shift, draft.text(edit.first, edit.stop), 1 / (1 + math.exp(-edit.gain)))
                )
                shift += len(split_possessives(find_words(self.index.keys[edit.form]))) - (edit.stop - edit.first)
        return swaps, changes


def unspellable(index: Index, vocabulary: Vocabulary) -> list[str]:
    """The phrases that have no form within a model's alphabet."""
    lacking = set() if vocabulary.alphabet is None else index.characters - vocabulary.alphabet - {" "}
    if not lacking and all(index.keys):
        return []
    able = {
        owner for owner, key in zip(index.owners.tolist(), index.keys, strict=True) if key and lacking.isdisjoint(key)
    }
    return sorted(text for number, text in enumerate(index.texts) if number not in able)


def _warn_of(phrases: list[str]) -> None:
    if phrases:
        named = ", ".join(f'"{phrase}"' for phrase in phrases[:MAX_NAMED])
        more = f" and {len(phrases) - MAX_NAMED} more" if len(phrases) > MAX_NAMED else ""
        message = f"the model cannot spell {named}{more}: add a sounds_like in the model's own letters"
        warnings.warn(message, UnspellableWarning, stacklevel=4)
