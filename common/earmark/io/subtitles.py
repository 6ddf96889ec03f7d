"""SRT and WebVTT."""

import html
from collections.abc import Iterator, Sequence

from earmark.transcript import TimedWord, Transcript

MAX_CHARACTERS, MAX_SECONDS, MAX_PAUSE = 84, 7.0, 1.0  # of a cue: two lines of 42, as broadcasters advise
MIN_SECONDS = 0.02


def to_srt(transcript: Transcript) -> str:
    """SRT has no escapes, so a zero-width joiner keeps a player from reading "<" or "{" as the start of a tag."""
    marked = (
        (_span(cue, ","), _text(cue).replace("<", "<\u2060").replace("{", "{\u2060")) for cue in cues(transcript.words)
    )
    return "\n".join(f"{n}\n{span}\n{text.replace('-->', '->')}\n" for n, (span, text) in enumerate(marked, 1))


def to_vtt(transcript: Transcript) -> str:
    blocks = (f"{_span(cue, '.')}\n{html.escape(_text(cue), quote=False)}\n" for cue in cues(transcript.words))
    return "\n".join(["WEBVTT\n", *blocks])


def cues(words: Sequence[TimedWord]) -> Iterator[list[TimedWord]]:
    cue: list[TimedWord] = []
    for word in words:
        full = cue and (len(_text([*cue, word])) > MAX_CHARACTERS or word.end - cue[0].start > MAX_SECONDS)
        ended = cue and (word.start - cue[-1].end > MAX_PAUSE or (cue[-1].text[-1] in ".?!。" and len(cue) > 3))
        if full or ended:
            yield cue
            cue = []
        cue.append(word)
    if cue:
        yield cue


def _text(cue: Sequence[TimedWord]) -> str:
    return " ".join(word.text for word in cue)


def _span(cue: Sequence[TimedWord], separator: str) -> str:
    times = (round(1000 * time) for time in (cue[0].start, max(cue[-1].end, cue[0].start + MIN_SECONDS)))
    return " --> ".join(
        f"{t // 3600000:02}:{t // 60000 % 60:02}:{t // 1000 % 60:02}{separator}{t % 1000:03}" for t in times
    )
