"""Cuts a transcript into the cues of subtitles, at the best places that leave each two short lines."""

import math
import unicodedata
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from earmark.transcript import Transcript

# As broadcasters advise: lines of 42 characters, or of 16 wide ones, shown for at most 7 s.
LINE, WIDE, MAX_SECONDS = 42, 42 / 16, 7.0
PAUSE, LONG_PAUSE = 0.4, 1.0  # seconds. No cue stays up through a long one.
# What a break costs. Only their order and rough size matter: a sentence gets a cue of its own unless it is very short.
AT_SENTENCE, AT_CLAUSE, AT_SPACE, AFTER_SHORT_WORD, IN_PHRASE = -1.0, 2.0, 8.0, 10.0, 1000.0
SHORT_CUE, SHORT_WIDTH, UNEVEN = 4.0, 15, 0.2  # for a cue narrower than that, and for each character between two lines
SENTENCE_ENDS, CLAUSE_ENDS, CLOSING = ".?!…。？！؟।", ",;:—–，、；：،", "\"'”’»)]」』）"


class Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]
    span: tuple[int, int]  # in the transcript's text


class _Word(NamedTuple):
    first: int  # in the text
    stop: int
    start: float
    end: float
    cost: float = 0.0  # of a break after it


def cues(transcript: Transcript, label: str = "") -> Iterator[Cue]:
    """Each begins with the `label`."""
    words, text = _words(transcript), transcript.text
    widths = [0.0, *accumulate(map(_width, text))]

    def width(first: int, stop: int) -> float:
        return widths[words[stop - 1].stop] - widths[words[first].first]

    def best_lines(first: int, stop: int) -> tuple[float, int]:
        """The cost of a cue, and the word that starts its second line, or else `stop`."""
        if (whole := width(first, stop) + len(label)) <= LINE or stop == first + 1:
            return SHORT_CUE * (whole < SHORT_WIDTH), stop
        splits = ((width(first, split) + len(label), width(split, stop), split) for split in range(first + 1, stop))
        fitting = ((abs(upper - lower), split) for upper, lower, split in splits if max(upper, lower) <= LINE)
        costs = ((max(words[split - 1].cost, 0) / 2 + UNEVEN * gap / 2, split) for gap, split in fitting)
        return min(costs, default=(math.inf, stop))

    best = [(0.0, 0, 0)]  # for the words before each stop: the least cost, and where their last cue and line start
    for stop in range(1, len(words) + 1):
        options = []
        for first in reversed(range(stop)):
            lasts_long = words[stop - 1].end - words[first].start > MAX_SECONDS
            if (
                first < stop - 1
                and words[first].cost != IN_PHRASE
                and (lasts_long or _pause(words, first) > LONG_PAUSE)
            ):
                break
            cost, split = best_lines(first, stop)
            if cost == math.inf:
                break
            options.append((best[first][0] + cost + words[stop - 1].cost, first, split))
        best.append(min(options))

    found, stop = [], len(words)
    while stop:
        _, first, split = best[stop]
        parts = [(first, split), (split, stop)] if split < stop else [(first, stop)]
        upper, *lower = (" ".join(text[words[a].first : words[b - 1].stop].split()) for a, b in parts)
        span = words[first].first, words[stop - 1].stop
        found.append(Cue(words[first].start, words[stop - 1].end, [label + upper, *lower], span))
        stop = first
    return reversed(found)


def _words(transcript: Transcript) -> list[_Word]:
    """A listed phrase that has one time for all its words shares it out, as it may be longer than a line."""
    text, words, position = transcript.text, [], 0
    for word in transcript.words:
        parts = word.text.split()
        for number, part in enumerate(parts):
            first = text.index(part, position)
            position, each = first + len(part), (word.end - word.start) / len(parts)
            words.append(_Word(first, position, word.start + number * each, word.start + (number + 1) * each))
    in_phrases = {place for match in transcript.matches for place in range(match.span[0] + 1, match.span[1])}
    return [
        word._replace(
            cost=IN_PHRASE if word.stop in in_phrases else _cost(text[word.first : word.stop], _pause(words, i))
        )
        for i, word in enumerate(words)
    ]


def _cost(word: str, pause: float) -> float:
    word = word.rstrip(CLOSING) or word
    is_title = word.endswith(".") and word.istitle() and len(word) <= len("Mrs.")
    if word[-1] in SENTENCE_ENDS and not is_title:
        return AT_SENTENCE
    if word[-1] in CLAUSE_ENDS or pause > PAUSE:
        return AT_CLAUSE
    return AFTER_SHORT_WORD if is_title or (word.isascii() and len(word) <= len("the")) else AT_SPACE


def _pause(words: list[_Word], after: int) -> float:
    return words[after + 1].start - words[after].end if after + 1 < len(words) else math.inf


def _width(character: str) -> float:
    return WIDE if unicodedata.east_asian_width(character) in "WF" else float(not unicodedata.combining(character))
