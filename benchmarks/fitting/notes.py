"""Clean dictation from many fields, in synthesized speech. The models get most of it right, so it shows harm."""

import re
from functools import cache
from pathlib import Path

import yaml

from benchmarks.data import Utterance
from benchmarks.synthesis import synthesized

VOICES = [f"en_US-{name}-medium" for name in ("ljspeech", "john", "kristin", "bryce", "norman")]
_TERM = re.compile(r"\[(.+?)\]")


@cache
def notes(name: str = "notes") -> list[Utterance]:
    """Those of notes.txt or of names.txt."""
    lines = Path(__file__).with_name(f"{name}.txt").read_text("utf-8").splitlines()[1:]
    texts = [_TERM.sub(r"\1", line) for line in lines]
    return [
        Utterance(f"{name}-{number}", path, texts[number], _TERM.findall(lines[number]), [])
        for number, path in enumerate(synthesized(texts, VOICES))
    ]


def temptations(note: Utterance) -> list[str]:
    """Phrases that were not spoken, but that a list could well have and that resemble the note's words."""
    return [phrase for words, own in _tempting().items() if re.search(rf"(?i)\b{words}\b", note.text) for phrase in own]


@cache
def _tempting() -> dict[str, list[str]]:
    return yaml.safe_load(Path(__file__).with_name("tempting.yaml").read_text("utf-8"))
