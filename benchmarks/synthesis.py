"""Sentences as synthesized recordings, which are kept in `exp/cache`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from benchmarks.caching import CACHE, keyed
from earmark.audio import write_audio
from earmark.corpus.speech import SAMPLE_RATE, Voice

_voice = cache(Voice)


def synthesized(texts: Sequence[str], voices: Sequence[str]) -> list[Path]:
    """The voices take turns."""
    folder = keyed(CACHE / "synthesized", texts, voices, code=("common/earmark/corpus/speech.py",))
    paths = [folder / f"{number}.flac" for number in range(len(texts))]
    for number, (text, path) in enumerate(zip(texts, paths, strict=True)):
        if not path.exists():
            write_audio(path, _voice(voices[number % len(voices)]).speak(text), SAMPLE_RATE)
    return paths
