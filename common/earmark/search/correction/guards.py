"""Rules that no gain outweighs: an edit keeps the draft's meaning, its words' endings and its sentences."""

import re
from collections.abc import Sequence

import numpy as np

from earmark.phrases.endings import ENDINGS, NO_ENDING, inflect
from earmark.phrases.folding import Word, fold_all, join_keys
from earmark.phrases.meaning import is_number_word, keeps_meaning
from earmark.phrases.spoken import TITLES, pieces_of
from earmark.search.correction.candidates import Candidates, Verdict
from earmark.search.lexicon.index import Index, Wording
from earmark.search.lexicon.vocabulary import SPECIAL

_OUTER_MARKS = re.compile(r"([^\w#&+@%$]*).*?([^\w#&+@%$]*)", re.DOTALL)
_SENTENCE_END = re.compile(r"(\w+)(?:[.!?…]+[\"'”’)]*\s|[。！？])")


def guard(candidates: Candidates, hopeful: np.ndarray) -> None:
    """Close those of some rows, by a mask, that break a rule."""
    reading, index = candidates.draft.reading, candidates.index
    breaks, rows = np.zeros(len(candidates), bool), np.flatnonzero(candidates.is_open & hopeful).tolist()
    _, settled = settled_by_user(reading.text, reading.words, index) if rows else ([], set())
    for row in rows:
        run, wording = range(candidates.first[row], candidates.stop[row]), candidates.wording(row)
        may = settled.isdisjoint(run) and may_replace(reading.text, reading.words, run, wording, index.language)
        breaks[row] = not may
    candidates.close(breaks | _loses_spoken_ending(candidates), Verdict.PROTECTED)


def settled_by_user(text: str, words: Sequence[Word], index: Index) -> tuple[list[tuple[range, str]], set[int]]:
    """The runs that `replaces` turns into a phrase, and the words in those or in a run of `keep`, which comes first."""
    replaced, settled = [], {word for run, _ in index.kept.find(words) for word in run}
    for run, phrase in index.replaced.find(words):
        drafted = text[words[run[0]].start : words[run[-1]].stop]
        if settled.isdisjoint(run) and not (_sentence_ends(drafted) or SPECIAL.search(drafted)):
            replaced.append((run, phrase))
            settled.update(run)
    return replaced, settled


def may_replace(text: str, words: Sequence[Word], run: range, wording: Wording, language: str) -> bool:
    """Whether a run of a text's words, heard as a form, may become its phrase."""
    phrase, spoken = wording.text, wording.spoken
    keys = join_keys([words[word].key for word in run]).split()
    start, end = span_with_marks(text, words[run[0]].start, words[run[-1]].stop, phrase)
    drafted = text[start:end]
    if drafted.casefold() == phrase.casefold():
        return True
    form_keys, own_keys = wording.key.split(), wording.own_key.split()
    stands_for = spoken if wording.is_given else phrase  # a user's `sounds_like` says what the words mean
    return (
        not SPECIAL.search(drafted)  # such as a time between two words
        and keeps_meaning(drafted, stands_for, spoken, language)
        and not _splits_number(words, run, own_keys, language)
        and not any(_repeats_neighbor(words, run, new) for new in (form_keys, fold_all(pieces_of(phrase))))
        and (keys == form_keys or not any(_only_adds_or_drops_words(keys, new) for new in (form_keys, own_keys)))
        and not any(_drops_ending(keys, new) for new in (form_keys, own_keys))
        and _sentence_ends(drafted) <= phrase.count(".") + phrase.count("!") + phrase.count("?")
    )


def span_with_marks(text: str, start: int, end: int, phrase: str, earliest: int = 0) -> tuple[int, int]:
    """Widen a span by the punctuation at a phrase's ends, as in "Inc." or ".NET", so that it is not written twice."""
    opening, closing = _OUTER_MARKS.fullmatch(phrase).groups()  # type: ignore[union-attr]
    if text.endswith(opening, earliest, start):
        start -= len(opening)
    if text.startswith(closing, end):
        end += len(closing)
    return start, end


def _loses_spoken_ending(candidates: Candidates) -> np.ndarray:
    """The rows of a word in small letters that fits no worse with the draft's ending. For a name, the judge decides."""
    found, rows = np.zeros(len(candidates), bool), np.flatnonzero(candidates.is_open)
    if not candidates.ending[rows].any():
        return found
    losses = candidates.features["root_loss"]
    columns = (each[rows].tolist() for each in (candidates.first, candidates.stop, candidates.form, candidates.ending))
    row_of = dict(zip(zip(*columns, strict=True), rows.tolist(), strict=True))
    for (first, stop, form, ending), row in row_of.items():
        bare = row_of.get((first, stop, form, NO_ENDING))
        if ending and bare is not None and candidates.index.text(form).split()[-1].islower():
            found[bare] = losses[row] <= losses[bare]
    return found


def _splits_number(words: Sequence[Word], run: range, phrase_keys: list[str], language: str) -> bool:
    """Whether it would rewrite one end of a number in words, as a listed "5 mg" would in "twenty five mg"."""
    ends = [(run[0], run[0] - 1, phrase_keys[:1]), (run[-1], run[-1] + 1, phrase_keys[-1:])]
    return any(
        0 <= outside < len(words)
        and [words[inside].key] != written
        and is_number_word(words[inside].key, language)
        and is_number_word(words[outside].key, language)
        for inside, outside, written in ends
    )


def _repeats_neighbor(words: Sequence[Word], run: range, new: list[str]) -> bool:
    """Whether it would write a word of the phrase beside the same word, as in "Dr Dr Seuss"."""
    if len(new) < 2:
        return False
    before, after = words[max(run[0] - 1, 0) : run[0]], words[run[-1] + 1 : run[-1] + 2]
    opens_twice = [word.key for word in before] == new[:1] and not words[run[0]].key.startswith(new[0])
    return opens_twice or ([word.key for word in after] == new[-1:] and not words[run[-1]].key.endswith(new[-1]))


def _only_adds_or_drops_words(old: list[str], new: list[str]) -> bool:
    """Nothing was misheard then: "Claude" is not "Claude Code", and "a VP9" keeps its article."""
    shorter, longer = sorted([old, new], key=len)
    remaining = iter(longer)
    return len(shorter) < len(longer) and all(word in remaining for word in shorter)


def _drops_ending(old: list[str], new: list[str]) -> bool:
    """Whether the draft has the very phrase, or one of its words, with an ending: as "sensors" has "sensor"."""
    drafted = {"".join(old), *old} - {"".join(new), *new}
    stems = [stem for stem in ("".join(new), *new) if len(stem) > 2]
    return any(
        {inflect(stem, number), stem + ending} & drafted for stem in stems for number, ending in enumerate(ENDINGS)
    )


def _sentence_ends(text: str) -> int:
    """A full stop after an initial or a title ends none."""
    return sum(len(word) > 1 and word.title() not in TITLES for word in _SENTENCE_END.findall(text))
