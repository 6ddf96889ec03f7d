"""Articles in, manifests out: section 4 of BaLEEN (arXiv 2609.36913), with local models for its hosted ones."""

import json
import random
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from earmark.audio import write_audio
from earmark.corpus.articles import Article
from earmark.corpus.entities import Tagger, endpoint_tagger, local_tagger, unspoken
from earmark.corpus.sentences import as_written, split_sentences
from earmark.corpus.speech import SAMPLE_RATE, Voice
from earmark.errors import EarmarkError
from earmark.integration.quiet import quiet
from earmark.io.storage import digest, write_whole

SHORTEST, LONGEST = 1.0, 20.0  # seconds
SLOWNESS = (0.85, 1.15)
SPLITS = {"dev": 0.1, "test": 0.1}  # of the articles; the rest is "train"


class Settings(NamedTuple):
    characters: str  # that the model can write
    voices: tuple[str, ...]
    tagger: str
    endpoint: str | None
    seconds_per_article: float | None
    seed: int


def speak_article(article: Article, settings: Settings, output: Path) -> list[dict[str, Any]]:
    """The article's rows, which depend on nothing but the first two arguments."""
    name = digest([article, settings])
    (output / "audio" / name).mkdir(parents=True, exist_ok=True)
    with quiet():
        return list(_rows(article, settings, output, name))


def write_manifests(articles: Sequence[list[dict[str, Any]]], output: Path, seed: int) -> dict[str, float]:
    """Split by article, so that no test keyword comes from a training article. Returns each split's hours."""
    spoken = sorted(filter(None, articles), key=lambda rows: rows[0]["id"])
    if len(spoken) <= len(SPLITS):
        raise EarmarkError(f"three splits need three articles with names in them, and there are {len(spoken)}")
    random.Random(seed).shuffle(spoken)
    counts = {name: max(round(share * len(spoken)), 1) for name, share in SPLITS.items()}
    splits = {name: [spoken.pop() for _ in range(count)] for name, count in counts.items()}
    hours = {}
    for name, chosen in {"train": spoken, **splits}.items():
        rows = [row for article in chosen for row in _with_negatives(article)]
        write_whole(output / f"{name}.jsonl", "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
        hours[name] = sum(row["duration"] for row in rows) / 3600
    return hours


def _rows(article: Article, settings: Settings, output: Path, name: str) -> Iterator[dict[str, Any]]:
    draw, total = random.Random(name), 0.0
    for number, sentence in enumerate(split_sentences(article.text)):
        if settings.seconds_per_article and total >= settings.seconds_per_article:
            return
        text = as_written(sentence, settings.characters)
        if not text or not (keywords := _tagger(settings.tagger, settings.endpoint)([sentence])[0]):
            continue
        voice = draw.choice(settings.voices)
        samples = _voice(voice).speak(sentence, draw.uniform(*SLOWNESS))
        if SHORTEST <= (duration := round(len(samples) / SAMPLE_RATE, 3)) <= LONGEST:
            audio, total = f"audio/{name}/{number}.flac", total + duration
            write_audio(output / audio, samples, SAMPLE_RATE)
            facts = {"id": f"{name}-{number}", "audio_filepath": audio, "duration": duration, "text": text}
            yield {**facts, "keywords": keywords, "phrases": keywords, "article": article.title, "voice": voice}


def _with_negatives(rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    every = sorted({keyword for row in rows for keyword in row["keywords"]})
    for row in rows:
        yield {**row, "hard_negatives": unspoken(every, row["text"])}


@cache
def _tagger(model: str, endpoint: str | None) -> Tagger:
    return endpoint_tagger(endpoint, model) if endpoint else local_tagger(model)


_voice = cache(Voice)
