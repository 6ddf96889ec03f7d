"""Writes a transcript: a draft's text with its edits made, and its phrases spelled as the user did.

This is the only place where a list changes a text, and each change is a match.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np

from earmark.phrases.folding import STRETCH, Word
from earmark.search.correction.draft import UNPLACED, starts_sentence
from earmark.search.correction.edits import MAX_CONFIDENCE, Edit
from earmark.search.correction.guards import settled_by_user, span_with_marks
from earmark.search.correction.respell import find_phrases
from earmark.search.lexicon.index import Index
from earmark.transcript import Match, TimedWord, Transcript


def write(
    draft: str, words: Sequence[Word], edits: Sequence[Edit], index: Index, times: np.ndarray | None = None
) -> Transcript:
    """The edits count in `words`, which are those of `draft`. `times` are their (words, 2) seconds."""
    text, matches, position = "", [], 0
    replaced_spans = []
    for run, phrase, spelling, confidence in _phrases_to_write(draft, words, edits, index):
        start, end = span_with_marks(draft, words[run[0]].start, words[run[-1]].stop, spelling, position)
        text, written = text + draft[position:start], _as_written(spelling, draft, start)
        span = (len(text), len(text) + len(written))
        matches.append(Match(phrase, *_seconds(times, run), confidence, draft[start:end], written, span))
        replaced_spans.append((start, end))
        text, position = text + written, end
    text += draft[position:]
    timed = () if times is None or not words else _timed_words(draft, words, times, matches, replaced_spans)
    return Transcript(text, tuple(matches), tuple(timed), draft)


def move_edits(edits: Sequence[Edit], places: np.ndarray) -> list[Edit]:
    """The edits in another rendering of a draft's words, as `place_words` found them. Those that it lacks go."""
    moved = []
    for edit in edits:
        own = places[edit.words.start : edit.words.stop].tolist()
        if own[0] != UNPLACED and own == list(range(own[0], own[0] + len(own))):
            moved.append(edit.shifted(own[0] - edit.words.start))
    return moved


def _phrases_to_write(
    draft: str, words: Sequence[Word], edits: Sequence[Edit], index: Index
) -> list[tuple[range, str, str, float]]:
    """The words, phrase, spelling with its ending, and confidence of each match, in order."""
    index = index.for_words(word.key for word in words)
    replaced, taken = settled_by_user(draft, words, index)
    found = [(run, phrase, phrase, MAX_CONFIDENCE) for run, phrase in replaced]
    found += [(edit.words, edit.phrase, edit.text, edit.confidence) for edit in edits if taken.isdisjoint(edit.words)]
    taken.update(word for run, *_ in found for word in run)
    for run, wording in find_phrases(draft, words, index, taken) if index.texts else ():
        is_own_spelling = wording.key == wording.own_key  # and not "c sharp" for "C#"
        found.append((run, wording.phrase, wording.text, 1.0 if is_own_spelling else MAX_CONFIDENCE))
    return sorted(found, key=lambda match: match[0].start)


def _as_written(phrase: str, draft: str, start: int) -> str:
    """A phrase in small letters keeps the capital with which the draft opened a sentence there. "iPhone" takes none."""
    first_word = phrase.split()[0]
    if first_word.islower() and draft[start].isupper() and starts_sentence(draft, start):
        return phrase[0].upper() + phrase[1:]
    return phrase


def _seconds(times: np.ndarray | None, run: range) -> tuple[float | None, float | None]:
    return (None, None) if times is None else (float(times[run[0], 0]), float(times[run[-1], 1]))


def _timed_words(
    draft: str, words: Sequence[Word], times: np.ndarray, matches: list[Match], replaced_spans: list[tuple[int, int]]
) -> Iterator[TimedWord]:
    """Each stretch, where a whole phrase counts as one."""
    masked = list(draft)
    for start, end in replaced_spans:
        masked[start:end] = "_" * (end - start)
    word_starts, match_starts = [word.start for word in words], [start for start, _ in replaced_spans]
    for stretch in STRETCH.finditer("".join(masked)):
        start, end = stretch.span()
        text, position = "", start
        for number in range(bisect_left(match_starts, start), bisect_left(match_starts, end)):
            text += draft[position : match_starts[number]] + matches[number].text
            position = replaced_spans[number][1]
        stop = max(bisect_left(word_starts, end), 1)
        first = min(bisect_left(word_starts, start), stop - 1)  # punctuation alone goes with the word before
        yield TimedWord(text + draft[position:end], float(times[first, 0]), float(times[stop - 1, 1]))
