"""Formats with one entry a line."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from earmark.errors import EarmarkError
from earmark.io.textfile import numbered_lines
from earmark.phrases.files.records import Record
from earmark.phrases.phrase import INVISIBLE

MAX_COMMAS = 2  # in one phrase, as in "Crosby, Stills, Nash & Young"
LITERAL = 'or give the format "text" to take each line as it is'
_BULLET = re.compile(r"(?:[-*+–—]\s+|[•◦▪‣·●\uf0b7]\s*)(?:\[[ xX]\]\s+)?")
_NUMBER = re.compile(r"\(?(\d{1,7})[.)]\s+")
COMMA = re.compile(r"[;，、；]|(?<!\d),|,(?!\d)")
_COLUMNS = re.compile(r"\t|\||[-=]>|→| = ")
_BOOST, _TIGHT_BOOST = re.compile(r"\s:\d+(\.\d+)?(\s|$)"), re.compile(r"(?<=[^\d\s]):\d+(\.\d+)?$")
_SHERPA = re.compile(r"(?:^|\s)([:#@])(\S+)")
_FUNASR = re.compile(r"(.*\S)\s+(-?\d+(?:\.\d+)?)")


def read_plain(text: str) -> Iterator[Record]:
    """A line that starts with "# " is a comment, so "C#" and "#MeToo" are phrases. A number is never a weight."""
    if text.startswith("{\\rtf"):
        raise EarmarkError("this is rich text: save it as plain text")
    for number, line in numbered_lines(text):
        line = line.strip(INVISIBLE)
        if line and not (line[0] == "#" and not line.split(maxsplit=1)[0].strip("#")):
            yield Record(f"line {number}", line)


def read_typed(text: str) -> Iterator[Record]:
    """Plain text as people type and paste it."""
    lines = list(read_plain(text))
    if lines and ":" in text:
        if any(_BOOST.search(line.phrase) for line in lines):
            return read_sherpa(text)
        if all(_TIGHT_BOOST.search(line.phrase) for line in lines):
            raise EarmarkError(f'{lines[0].place}: if these are boosts, give the format "sherpa", {LITERAL}')
    return checked(_without_markers(lines))


def checked(lines: Sequence[Record]) -> Iterator[Record]:
    """A lone line of terms with commas between them is those terms. Any other line with several parts is in doubt."""
    for line in lines:
        if line.phrase.isalnum():
            yield line
            continue
        if mark := _COLUMNS.search(line.phrase):
            way_out = f'Save it as CSV, with a header such as "phrase,sounds_like", {LITERAL}'
            raise EarmarkError(f"{line.place}: what does {mark[0]!r} separate? {way_out}")
        parts = [part for part in COMMA.split(line.phrase) if part.strip()]
        if len(lines) == 1 and len(parts) > 2:
            yield from (Record(line.place, part) for part in parts)
        elif len(parts) > MAX_COMMAS + 1 or (len(lines) == 1 and len(parts) == 2 and "." not in parts[1]):
            raise EarmarkError(f"{line.place}: is this one phrase or several? Put each on a line, {LITERAL}")
        else:
            yield line


def _without_markers(lines: list[Record]) -> list[Record]:
    """A number is a marker among bullets or where the numbers count up, so "1. FC Köln" stays."""
    markers = [_BULLET.match(line.phrase) or _NUMBER.match(line.phrase) for line in lines]
    numbers = [int(marker[1]) for marker in markers if marker and marker.re is _NUMBER]
    has_bullets = sum(map(bool, markers)) > len(numbers)
    counts_up = 2 * sum(later == earlier + 1 for earlier, later in pairwise(numbers)) >= len(numbers)
    return [
        line._replace(phrase=line.phrase[marker.end() :]) if marker and (has_bullets or counts_up) else line
        for line, marker in zip(lines, markers, strict=True)
    ]


def read_nemo(text: str) -> Iterator[Record]:
    """The word spotter's: a word and its spellings, joined by underscores."""
    for place, line, *_ in read_plain(text):
        word, *spellings = line.split("_")
        yield Record(place, word, sounds_like=[form for form in spellings if form.strip() != word.strip()])


def read_sherpa(text: str) -> Iterator[Record]:
    """sherpa-onnx's hotwords and keywords: words or pieces, then `:boost`, `#threshold` and `@spelling`."""
    for place, line, *_ in read_plain(text):
        line = _TIGHT_BOOST.sub(r" \g<0>", line)
        marks, words = dict(_SHERPA.findall(line)), _SHERPA.sub("", line)
        words = "".join(words.split()).replace("▁", " ") if "▁" in words else words
        yield Record(place, marks["@"].replace("_", " ") if "@" in marks else words, boost=marks.get(":"))


def read_funasr(text: str) -> Iterator[Record]:
    """A phrase and then, by this format's own rule, its weight."""
    for place, line, *_ in read_plain(text):
        weighted = _FUNASR.fullmatch(" ".join(line.split()))
        yield Record(place, weighted[1], boost=weighted[2]) if weighted else Record(place, line)
