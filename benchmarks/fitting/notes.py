"""Clean dictation from many fields, in synthesized speech. The models get most of it right, so it shows harm."""

import re
from functools import cache
from pathlib import Path

import yaml

from benchmarks.caching import CACHE, keyed
from benchmarks.data import Utterance
from earmark.audio import write_audio
from earmark.corpus.speech import SAMPLE_RATE, Voice

VOICES = [f"en_US-{name}-medium" for name in ("ljspeech", "john", "kristin", "bryce", "norman")]
_TERM = re.compile(r"\[(.+?)\]")


@cache
def notes(name: str = "notes") -> list[Utterance]:
    """Those of notes.txt or of names.txt."""
    lines = Path(__file__).with_name(f"{name}.txt").read_text("utf-8").splitlines()[1:]
    sources = (f"benchmarks/fitting/{name}.txt", "common/earmark/corpus/speech.py")
    folder, voice, spoken = keyed(CACHE / "notes", VOICES, code=sources), cache(Voice), []
    for number, line in enumerate(lines):
        text, path = _TERM.sub(r"\1", line), folder / f"{number}.flac"
        if not path.exists():
            write_audio(path, voice(VOICES[number % len(VOICES)]).speak(text), SAMPLE_RATE)
        spoken.append(Utterance(f"{name}-{number}", path, text, _TERM.findall(line), []))
    return spoken


def temptations(note: Utterance) -> list[str]:
    """Phrases that were not spoken, but that a list could well have and that resemble the note's words."""
    return [phrase for words, own in _tempting().items() if re.search(rf"(?i)\b{words}\b", note.text) for phrase in own]


@cache
def _tempting() -> dict[str, list[str]]:
    return yaml.safe_load(Path(__file__).with_name("tempting.yaml").read_text("utf-8"))
