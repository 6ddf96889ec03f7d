"""A recording's transcripts as the text of a file. It has one, or with `--channels separate` one for each channel."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby

from earmark.io.cues import cues
from earmark.io.manifest import Row
from earmark.transcript import Transcript

SUFFIXES = {"text": ".txt", "jsonl": ".jsonl", "srt": ".srt", "vtt": ".vtt"}
FORMATS = {".json": "jsonl", **{suffix: form for form, suffix in SUFFIXES.items()}}
SUBTITLES = ("srt", "vtt")


def formatted(transcripts: Sequence[Transcript], row: Row, form: str, is_named: bool = False) -> str:
    """With `is_named`, each line of text begins with the recording's name and a tab."""
    labels = [f"[{channel}] " for channel in range(len(transcripts))] if len(transcripts) > 1 else [""]
    if form == "jsonl":
        channels = ({"channel": channel} if label else {} for channel, label in enumerate(labels))
        return "\n".join(_as_row(each, row, channel) for each, channel in zip(transcripts, channels, strict=True))
    if form in SUBTITLES:
        from earmark.io.subtitles import to_subtitles

        return to_subtitles((cue for pair in zip(transcripts, labels, strict=True) for cue in cues(*pair)), form)
    lines = _turns(transcripts, labels) if len(transcripts) > 1 else [transcripts[0].text]
    name = f"{row.string('audio_filepath')}\t" if is_named else ""
    return "\n".join(name + line for line in lines or [""])


def _as_row(transcript: Transcript, row: Row, channel: dict[str, int]) -> str:
    matches, words = ([asdict(part) for part in parts] for parts in (transcript.matches, transcript.words))
    return row.updated(**channel, pred_text=transcript.text, draft_text=transcript.draft, matches=matches, words=words)


def _turns(transcripts: Sequence[Transcript], labels: list[str]) -> list[str]:
    """What each side says, in order. They take turns only between cues, so talking at once mixes no words."""
    timed = sorted((cue.start, side, cue.span) for side, each in enumerate(transcripts) for cue in cues(each))
    turns = ((side, [span for *_, span in own]) for side, own in groupby(timed, lambda cue: cue[1]))
    return [labels[side] + transcripts[side].text[spans[0][0] : spans[-1][1]] for side, spans in turns]
