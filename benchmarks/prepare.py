"""Makes the benchmarks' data folder from your own downloads of LibriSpeech and of Le et al. 2021's lists.

python -m benchmarks.prepare --librispeech FOLDER --lists FOLDER [--wikitext FILE] --output FOLDER
"""

import argparse
import json
import random
import shutil
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.soundalikes import sound_alikes
from earmark.errors import EarmarkError
from earmark.evaluation.distractors import ListBuilder
from earmark.io.datasets import read_dataset
from earmark.io.storage import write_whole
from earmark.io.textfile import read_lines, read_text

# Each manifest's part of LibriSpeech, and how many of its utterances are drawn. 3,000 last about 10.7 h.
PARTS = {
    "train": ("train-clean-100", 3000),
    "dev": ("dev-other", 500),
    "test-other": ("test-other", 300),
    "test-clean": ("test-clean", 150),
}
RARE, COMMON = "all_rare_words.txt", "common_words_5k.txt"
DISTRACTORS, NEAR_MISSES, MIN_LETTERS = 100, 3, 4

Fields = dict[str, Any]


def prepare(librispeech: Path, lists: Path, output: Path, wikitext: Path | None = None) -> Path:
    """Returns the folder to give as DATA. Its manifests point at the download's own audio."""
    needed = [*(librispeech / part for part, _ in PARTS.values()), lists / "words" / RARE, lists / "words" / COMMON]
    for path in [*needed, *filter(None, [wikitext])]:
        if not path.exists():
            raise EarmarkError(f"{path} is missing: docs/benchmarks.md says what to download")
    if output.exists() and any(output.iterdir()):
        raise EarmarkError(f"{output} is not empty: write to another folder")
    common, builder = set(_words(lists / "words" / COMMON)), ListBuilder(_words(lists / "words" / RARE))
    manifests = {}
    for name, (part, count) in PARTS.items():
        rows = manifests[name] = _drawn(librispeech / part, count, common)
        if name.startswith("test"):
            manifests[f"{name}.n100"] = _with_published_lists(rows, lists / "ref" / f"{part}.biasing_100.tsv")
        if part.endswith("other"):
            manifests[f"{name}.near"] = [{**row, "phrases": _with_near_misses(row, builder)} for row in rows]
    shutil.copytree(lists / "words", output / "rare-words")
    if wikitext:
        (output / "wikitext").mkdir()
        shutil.copy(wikitext, output / "wikitext/wiki.test.raw")
    (data := output / "librispeech").mkdir()
    for name, rows in manifests.items():
        write_whole(data / f"{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    return data


def _words(path: Path) -> list[str]:
    return read_text(path).split()


def _drawn(folder: Path, count: int, common: set[str]) -> list[Fields]:
    """As in the paper, the keywords are the words outside the 5,000 commonest."""
    rows = sorted((row.fields for row in read_dataset(folder)), key=lambda row: row["id"])
    chosen = sorted(random.Random(0).sample(range(len(rows)), min(count, len(rows))))
    return [{**rows[i], "keywords": sorted(set(rows[i]["text"].split()) - common)} for i in chosen]


def _with_published_lists(rows: list[Fields], path: Path) -> list[Fields]:
    """A line has the id, the text, its rare words and its list."""
    published = {cells[0]: cells[-1] for cells in (line.split("\t") for _, line in read_lines(path))}
    if missing := [row["id"] for row in rows if row["id"] not in published]:
        raise EarmarkError(f"{path} has no list for {missing[0]}")
    return [{**row, "phrases": sorted(json.loads(published[row["id"]]))} for row in rows]


def _with_near_misses(row: Fields, builder: ListBuilder) -> list[str]:
    draw, said = random.Random(row["id"]), set(row["text"].split())
    words = (word for word in draw.sample(sorted(said), len(said)) if len(word) >= MIN_LETTERS)
    alike = ([other for _, other in sound_alikes(word) if other.isascii() and other not in said] for word in words)
    misses = {draw.choice(others) for others in islice(filter(None, alike), NEAR_MISSES)}
    return sorted(misses.union(builder.build(row["text"], row["keywords"], DISTRACTORS)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--librispeech", type=Path, required=True, help="the folder that has test-other and the rest")
    parser.add_argument("--lists", type=Path, required=True, help="fbai-speech's folder is21_deep_bias")
    parser.add_argument("--wikitext", type=Path, help="WikiText-2's wiki.test.raw, which only BaLEEN needs")
    parser.add_argument("--output", type=Path, required=True)
    try:
        print(f"make bench DATA={prepare(**vars(parser.parse_args()))}")
    except EarmarkError as error:
        parser.exit(1, f"{error}\n")
