"""Formats with one entry a line."""

import re
from collections.abc import Iterator

from earmark.errors import EarmarkError
from earmark.io.textfile import numbered_lines
from earmark.phrases.files.records import Record
from earmark.phrases.phrase import INVISIBLE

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


def read_nemo(text: str) -> Iterator[Record]:
    """The word spotter's: a word and its spellings, joined by underscores."""
    for place, line, *_ in read_plain(text):
        word, *spellings = line.split("_")
        yield Record(place, word, sounds_like=[form for form in spellings if form.strip() != word.strip()])


def read_sherpa(text: str) -> Iterator[Record]:
    """sherpa-onnx's hotwords and keywords: words or pieces, then `:boost`, `#threshold` and `@spelling`."""
    for place, line, *_ in read_plain(text):
        marks, words = dict(_SHERPA.findall(line)), _SHERPA.sub("", line)
        words = "".join(words.split()).replace("▁", " ") if "▁" in words else words
        yield Record(place, marks["@"].replace("_", " ") if "@" in marks else words, boost=marks.get(":"))


def read_funasr(text: str) -> Iterator[Record]:
    """A phrase and then, by this format's own rule, its weight."""
    for place, line, *_ in read_plain(text):
        weighted = _FUNASR.fullmatch(" ".join(line.split()))
        yield Record(place, weighted[1], boost=weighted[2]) if weighted else Record(place, line)
