"""What the rest of a recording says of each candidate: whether the list is spoken in it, and whether this phrase is.

A model writes a word that it knows the same way each time, and one that is new to it in many ways. So a phrase is
supported by the other spellings that were clearly taken for it. The same spelling again is no support, and counts
against it if it looks less like the phrase there.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from earmark.search.correction.selection import best_set

MIN_CHANCE = 0.005  # a candidate that is less likely by itself neither supports another nor is rescued
CLARITY = 3  # a mention counts as its chance to this power, or many faint ones would pass for a clear one
PRIOR_MENTIONS, PRIOR_WORDS = 0.3, 20  # added to a recording's counts, so that a short one tells little


class Mention(NamedTuple):
    """A place where a phrase may have been spoken."""

    first: int
    stop: int
    phrase: str
    spelling: str | None  # the draft's folded words, or None if they are the phrase
    chance: float  # by this place alone


class Context(NamedTuple):
    """The features of one candidate."""

    log_chance: float  # by its own place
    drafted_elsewhere: float  # ln(1 + how often the model wrote the phrase itself)
    heard_elsewhere: float  # ln(1 + how often it wrote other spellings of it)
    found_elsewhere: float  # about the chance of any of those
    repeats: float  # ln of how often the recording has this very spelling
    agreement: float  # ln of the phrase's mean chance in all those places, over its chance here
    other_phrases: float  # ln(1 + how many others of the list seem to be spoken)
    list_rate: float  # ln of how many of those there are for each word
    best_other: float  # the best chance of another phrase on the same words
    best_own: float  # and of the same phrase on another run of them


class Heard(NamedTuple):
    """A recording, or the part of a stream that has come. No two mentions overlap."""

    words: Sequence[str] = ()  # folded
    mentions: Sequence[Mention] = ()

    def joined(self, later: Iterable["Heard"]) -> "Heard":
        words, mentions = zip(self, *later, strict=True)
        return Heard([*chain(*words)], [*chain(*mentions)])

    def before(self, word: int) -> "Heard":
        return Heard(self.words[:word], [mention for mention in self.mentions if mention.stop <= word])


NOTHING = Heard()


def hear(words: Sequence[str], possible: Sequence[Mention]) -> Heard:
    """One draft, from the mentions that compete in it."""
    if len(possible) < 2:
        return Heard(words, tuple(possible))
    ordered = sorted(possible, key=lambda each: (each.stop, each.first, each.phrase, each.chance))
    first, stop, _, _, chance = map(np.array, zip(*ordered, strict=True))
    return Heard(words, tuple(ordered[i] for i in best_set(first, stop, chance)))


class _Sums(NamedTuple):
    """Of the mentions of one phrase in one spelling."""

    places: int = 0
    chances: float = 0.0
    clear: float = 0.0


class Support:
    """The counts of a whole recording. A candidate's own place is taken out of them again."""

    def __init__(self, recording: Heard) -> None:
        self.length, self.words = len(recording.words), Counter(recording.words)
        chances: dict[str, dict[str | None, list[float]]] = defaultdict(dict)  # by phrase and spelling
        for _, _, phrase, spelling, chance in recording.mentions:
            chances[phrase].setdefault(spelling, []).append(chance)
        self.sums = {
            (phrase, spelling): _Sums(len(each), math.fsum(each), math.fsum(chance**CLARITY for chance in each))
            for phrase, own in chances.items()
            for spelling, each in own.items()
        }
        self.clear = {
            phrase: math.fsum(self.sums[phrase, each].clear for each in own) for phrase, own in chances.items()
        }
        self.spoken = math.fsum(min(count, 1) for count in self.clear.values())

    def contexts(self, possible: Sequence[Mention], draft: Heard) -> Iterator[Context]:
        """Of each possible mention of one draft of the recording."""
        competing, chosen = _by_word(possible), _by_word(draft.mentions)
        for mention in possible:
            words = range(mention.first, mention.stop)
            others = {each for word in words for each in competing[word]} - {mention}
            yield self._context(mention, {each for word in words for each in chosen[word]}, others)

    def _context(self, mention: Mention, here: set[Mention], competing: set[Mention]) -> Context:
        phrase, own = mention.phrase, [each for each in here if each.phrase == mention.phrase]
        same, as_drafted = (self.sums.get((phrase, each), _Sums()) for each in (mention.spelling, None))
        drafted = as_drafted.clear - math.fsum(each.chance**CLARITY for each in own if each.spelling is None)
        left_out = {None, mention.spelling, *(each.spelling for each in own)}
        heard = self.clear.get(phrase, 0) - math.fsum(self.sums.get((phrase, each), _Sums()).clear for each in left_out)
        drafted, heard = max(drafted, 0.0), max(heard, 0.0)

        repeats = max(min(map(self.words.__getitem__, (mention.spelling or "").split()), default=1), same.places, 1)
        same_here = math.fsum(each.chance for each in own if each.spelling == mention.spelling)
        mean_chance = (same.chances - same_here + mention.chance) / repeats

        at_stake = {phrase, *(each.phrase for each in here)}
        other_phrases = max(self.spoken - math.fsum(min(self.clear.get(each, 0), 1) for each in at_stake), 0.0)
        return Context(
            log_chance=math.log(mention.chance),
            drafted_elsewhere=math.log1p(drafted),
            heard_elsewhere=math.log1p(heard),
            found_elsewhere=-math.expm1(-2 * (drafted + heard)),
            repeats=math.log(repeats),
            agreement=math.log(mean_chance / mention.chance),
            other_phrases=math.log1p(other_phrases),
            list_rate=math.log((other_phrases + PRIOR_MENTIONS) / (self.length + PRIOR_WORDS)),
            best_other=max((each.chance for each in competing if each.phrase != phrase), default=0.0),
            best_own=max((each.chance for each in competing if each.phrase == phrase), default=0.0),
        )


def _by_word(mentions: Iterable[Mention]) -> dict[int, list[Mention]]:
    found = defaultdict(list)
    for mention in mentions:
        for word in range(mention.first, mention.stop):
            found[word].append(mention)
    return found
