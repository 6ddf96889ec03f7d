"""The kinds of list that the judge is fitted on: those of the published protocol, and those that people really have."""

import random
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from benchmarks.data import COMMON, FEW, PHRASES, SIZES, WRONG, Utterance, utterances
from benchmarks.fitting.notes import notes, temptations
from benchmarks.soundalikes import sound_alikes
from earmark import PhraseList
from earmark.evaluation.words import split_words
from earmark.phrases.endings import ENDINGS, ending_of, inflect
from earmark.phrases.rarity import frequencies
from earmark.search.lexicon.common import common_words

FAMILIAR = 30_000  # the commonest words, of which half the near misses are drawn

Lister = Callable[[Sequence[Utterance], random.Random], list[str]]  # for a group of utterances


def conditions(data: Path, corpus: str) -> dict[str, list[Utterance]]:
    """The corpus with each kind of list. Where a recording's utterances share a list, it is a `PhraseList`."""
    return {"librispeech": _librispeech, "talks": _talks, "notes": _notes, "names": _names}[corpus](data)


def recording_of(utterance: Utterance) -> str:
    """A chapter, a talk, or all the notes."""
    return utterance.id.rpartition("-")[0]


def _librispeech(data: Path) -> dict[str, list[Utterance]]:
    given = {lists: utterances(data, "dev", lists) for lists in (*SIZES, WRONG, "near", PHRASES, COMMON, FEW)}
    stems = [each._replace(phrases=[*map(_stem, each.phrases)]) for each in given["n100"]]
    return {
        **given,
        "stems": stems,
        **_for_each(given["n100"], {"decoys": lambda one, draw: _near_misses(one, draw, draw.randint(1, 5))}),
        **_for_recordings(
            given["n100"],
            {
                "chapter": lambda all, draw: [
                    *_keywords(all, draw, 0.7),
                    *all[0].phrases,
                    *_near_misses(all, draw, 20),
                ],
                "chapter-decoys": lambda all, draw: _near_misses(all, draw, 30),
            },
        ),
    }


def _talks(data: Path) -> dict[str, list[Utterance]]:
    spoken, terms = utterances(data.parent / "talks", "dev"), PhraseList(data.parent / "talks/terms.txt").texts
    listers: dict[str, Lister] = {
        "terms": lambda *_: terms,
        "terms-near": lambda talk, draw: [*terms, *_near_misses(talk, draw, 100)],
        "terms-unrelated": lambda _, draw: [*terms, *_unrelated(draw, 2000)],
        "own": lambda talk, draw: _keywords(talk, draw, 0.6),
        "others": lambda talk, draw: sorted({*terms} - {*_keywords(talk, draw, 1)}),
        "unrelated": lambda _, draw: _unrelated(draw, 1500),
        "decoys": lambda talk, draw: _near_misses(talk, draw, 25),
    }
    return _for_recordings(spoken, listers)


def _notes(_: Path) -> dict[str, list[Utterance]]:
    def own(one: Sequence[Utterance], draw: random.Random) -> list[str]:
        return [_stem(term) if draw.random() < 0.7 else term for term in _keywords(one, draw, 1)]

    listers: dict[str, Lister] = {
        "own": lambda one, draw: own(one, draw) + _unrelated(draw, draw.choice([1, 3, 20])),
        "own-near": lambda one, draw: own(one, draw) + _near_misses(one, draw, 3) + _unrelated(draw, 5),
        "decoys": lambda one, draw: _near_misses(one, draw, 2),
        "tempting": lambda one, _: temptations(one[0]),
        "more-decoys": lambda one, draw: _near_misses(one, draw, 6),
    }
    glossary: Lister = lambda all, draw: own(all, draw) + _near_misses(all, draw, 60)  # noqa: E731
    return {**_for_each(notes(), listers), **_for_recordings(notes(), {"glossary": glossary})}


def _names(_: Path) -> dict[str, list[Utterance]]:
    listers: dict[str, Lister] = {
        "own": lambda one, draw: _keywords(one, draw, 1) + _unrelated(draw, draw.choice([1, 5, 100])),
        "one": lambda one, draw: [draw.choice(one[0].keywords), *_unrelated(draw, draw.choice([0, 3, 30]))],
        "decoys": lambda one, draw: _near_misses(one, draw, 2),
    }
    every = sorted({keyword for each in notes("names") for keyword in each.keywords})
    listers["others"] = lambda one, _: [keyword for keyword in every if keyword not in one[0].keywords]
    return _for_each(notes("names"), listers)


def _for_each(spoken: Sequence[Utterance], listers: dict[str, Lister]) -> dict[str, list[Utterance]]:
    return {
        name: [each._replace(phrases=lister([each], random.Random(name + each.id))) for each in spoken]
        for name, lister in listers.items()
    }


def _for_recordings(spoken: Sequence[Utterance], listers: dict[str, Lister]) -> dict[str, list[Utterance]]:
    found: dict[str, list[Utterance]] = {name: [] for name in listers}
    for recording, group in groupby(spoken, recording_of):
        own = list(group)
        for name, lister in listers.items():
            shared = PhraseList(lister(own, random.Random(name + recording)))
            found[name] += [each._replace(phrases=shared) for each in own]
    return found


def _keywords(spoken: Sequence[Utterance], draw: random.Random, share: float) -> list[str]:
    return [each for each in sorted({word for one in spoken for word in one.keywords}) if draw.random() < share]


def _stem(phrase: str) -> str:
    """Without an ending, as a user would list it."""
    ending = ending_of(phrase.lower())
    stem = phrase.removesuffix(ENDINGS[ending])
    is_word = len(stem) > 2 and (stem.lower() in frequencies("en") or ENDINGS[ending] == "s")
    return stem if is_word and inflect(stem, ending) == phrase else phrase


def _near_misses(spoken: Sequence[Utterance], draw: random.Random, count: int) -> list[str]:
    """Real words that sound nearly like a spoken word or two, and were not spoken. Some keep a neighbor."""
    words = [word for each in spoken for word in split_words(each.text)]
    said, places, misses = {*words}, [place for place, word in enumerate(words) if len(word) > 3], []
    for place in draw.choices(places, [len(words[place]) for place in places], k=count) if places else ():
        stop = place + (2 if draw.random() < 0.15 else 1)
        limit = FAMILIAR if draw.random() < 0.5 else np.inf
        alike = [word for rank, word in sound_alikes(" ".join(words[place:stop])) if rank < limit and word not in said]
        if alike:
            before, after = words[:place][-1:], words[stop : stop + 1]
            word = draw.choice(alike)
            miss = " ".join(draw.choices([[word], [*before, word], [word, *after]], [6, 1, 1])[0])
            misses.append(miss.title() if draw.random() < 0.5 and "'" not in miss else miss)
    return misses


def _unrelated(draw: random.Random, count: int) -> list[str]:
    """Like the companies and people of another field: words of all frequencies, pairs of them, and initials."""
    words = common_words("en").keys

    def word() -> str:
        return words[round(2000 * (len(words) / 2000) ** draw.random()) - 1].title()

    def entry() -> str:
        initials = "".join(word()[0] for _ in range(draw.randint(2, 4)))
        return draw.choices([word(), f"{word()} {word()}", initials, word()[:4] + word()[-4:].lower()], [3, 4, 1, 2])[0]

    return [entry() for _ in range(count)]
