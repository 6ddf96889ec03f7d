"""LibriSpeech subsets and their lists. The test lists are files; the dev lists are built the same way, by seed."""

import json
import random
from bisect import bisect_right
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.caching import stamps
from earmark.audio import read_audio
from earmark.evaluation.distractors import ListBuilder
from earmark.evaluation.metrics import PhraseSet, Tally, tally
from earmark.io.storage import digest
from earmark.phrases import PhraseList

SIZES = ["n100", "n1000", "10k", "100k"]
WRONG = "wrong1000"
PHRASES = "phrases100"  # the keywords within runs of two and three words, among 100 such runs and some near misses
NEAR_MISSES = 2
FEW, COMMON = "n3", "common100"  # three distractors; and 100 that are everyday words


class Utterance(NamedTuple):
    id: str
    audio: Path
    text: str
    keywords: list[str]
    phrases: list[str] | PhraseList  # a PhraseList where the whole set shares it
    span: tuple[float, float | None] = (0.0, None)  # its offset and duration

    def samples(self) -> np.ndarray:
        return read_audio(self.audio, 16000, *self.span)


@cache
def utterances(data: Path, subset: str, lists: str = "none") -> list[Utterance]:
    """`data` holds `dev.jsonl` and the like, and has `rare-words/` beside it."""
    given = data / f"{subset}.{lists}.jsonl"
    rows = _rows(given if given.exists() else data / f"{subset}.jsonl")
    if lists == PHRASES:
        rows = [{**row, "keywords": _runs(row)} for row in rows]
    if (data / f"{lists}.txt").exists():
        listed = [PhraseList(data / f"{lists}.txt")] * len(rows)
    elif lists in ("10k", "100k"):
        file = data / f"{subset}.{lists}.txt"
        keywords = sorted({keyword for row in rows for keyword in row["keywords"]})
        whole = " ".join(row["text"] for row in rows)
        shared = PhraseList(
            file if file.exists() else _builder(data, "rare").build(whole, keywords, int(lists[:-1]) * 1000)
        )
        listed = [shared] * len(rows)
    else:
        listed = [row["phrases"] if given.exists() else _build(data, row, lists) for row in rows]
    return [
        Utterance(row["id"], data / row["audio_filepath"], row["text"], row.get("keywords", []), phrases, _span(row))
        for row, phrases in zip(rows, listed, strict=True)
    ]


def fingerprint(spoken: list[Utterance]) -> str:
    """Of all that a system is given."""
    distinct = {id(each.phrases): each.phrases for each in spoken}.values()
    lists = [phrases.texts if isinstance(phrases, PhraseList) else phrases for phrases in distinct]
    return digest([[(each.id, each.span) for each in spoken], stamps(each.audio for each in spoken), lists])


def tallies(spoken: list[Utterance], texts: list[str]) -> list[Tally]:
    shared = isinstance(spoken[0].phrases, PhraseList) and PhraseSet(spoken[0].phrases.texts)
    return [
        tally(utterance.text, text, utterance.keywords, [shared or PhraseSet(utterance.phrases)])
        for utterance, text in zip(spoken, texts, strict=True)
    ]


def _span(row: dict) -> tuple[float, float | None]:
    return (row["offset"], row["duration"]) if "offset" in row else (0.0, None)


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def _build(data: Path, row: dict, lists: str) -> list[str]:
    if lists in ("none", "keywords", "phrases"):
        return row.get(lists, [])
    pool = {PHRASES: "runs", COMMON: "common"}.get(lists, "rare")
    count = int("".join(filter(str.isdigit, lists)))
    listed = _builder(data, pool).build(row["text"], [] if lists == WRONG else row["keywords"], count)
    return sorted(listed + _near_misses(data, row["text"])) if lists == PHRASES else listed


def _near_misses(data: Path, text: str) -> list[str]:
    """Runs of the text in which one word has become a rare word with a similar start."""
    words, draw, pool, misses = text.split(), random.Random(text), _builder(data, "rare").pool, []
    for start in draw.sample(range(len(words) - 2), min(NEAR_MISSES, max(len(words) - 2, 0))):
        run = words[start : start + draw.choice([2, 3])]
        longest = max(range(len(run)), key=lambda i: len(run[i]))
        run[longest] = pool[(bisect_right(pool, run[longest]) + draw.randrange(1000)) % len(pool)]
        misses.append(" ".join(run))
    return misses


@cache
def _builder(data: Path, pool: str) -> ListBuilder:
    if pool == "runs":
        return ListBuilder(run for row in _rows(data / "train.jsonl") for run in _runs(row))
    name = {"rare": "all_rare_words.txt", "common": "common_words_5k.txt"}[pool]
    return ListBuilder((data.parent / "rare-words" / name).read_text("utf-8").split())


def _runs(row: dict) -> list[str]:
    """Two or three words around each keyword, without overlap."""
    words, draw, runs, free = row["text"].split(), random.Random(row["id"]), [], 0
    for i, word in enumerate(words):
        if word in row["keywords"] and i >= free:
            length = draw.choice([2, 3])
            start = max(i - draw.randrange(length), free)
            runs.append(" ".join(words[start : start + length]))
            free = start + length
    return runs
