"""SRT and WebVTT."""

import html
import re
from collections.abc import Iterable

import pysubs2

from earmark.io.cues import Cue

MIN_SECONDS = 0.02
JOINER = "\u2060"  # which has no width


def to_subtitles(cues: Iterable[Cue], form: str) -> str:
    """`form` is "srt" or "vtt"."""
    subtitles = pysubs2.SSAFile()
    for start, end, lines, _ in sorted(cues):
        text = "\\N".join(_as_text(line, form) for line in lines)
        times = round(1000 * start), round(1000 * max(end, start + MIN_SECONDS))
        subtitles.append(pysubs2.SSAEvent(*times, text=text))
    return subtitles.to_string(form, keep_ssa_tags=True).rstrip("\n")


def _as_text(line: str, form: str) -> str:
    """SRT has no escapes, so a joiner keeps a player, and pysubs2, from reading a sign as the start of a tag."""
    line = html.escape(line, quote=False) if form == "vtt" else line.replace("-->", f"--{JOINER}>")
    return re.sub(r"[<{\\]", rf"\g<0>{JOINER}", line)
