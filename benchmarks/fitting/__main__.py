"""Collects the samples, fits the judge, writes `judge.json`, and prints what the new judge does to those samples."""

import argparse
import json
from pathlib import Path

import torch

from benchmarks.caching import ROOT
from benchmarks.fitting.pool import WHOLE, Pool
from benchmarks.fitting.samples import collect
from benchmarks.fitting.stages import Pools, fit_judge
from benchmarks.small_models import HYBRID
from earmark.integration.quiet import quiet
from earmark.search.correction import judge

STORED = ROOT / "common/earmark/search/correction/judge.json"
# How much each model counts on each corpus, and each kind of list. Real speech and real lists count the most.
MODELS = {
    "wav2vec2": {"librispeech": 1.0, "talks": 0.7, "notes": 1.0, "names": 1.0},
    "hybrid-ctc": {"librispeech": 0.5, "talks": 0.3, "notes": 0.5, "names": 0.5},
    "hybrid-joint": {"librispeech": 0.5, "talks": 0.3, "notes": 0.5, "names": 0.5},
    "whisper-tiny.en": {"librispeech": 1.0, "talks": 0.7, "notes": 1.0, "names": 1.0},
    "whisper-base": {"talks": 1.0, "notes": 1.0, "names": 1.0},
}
LISTS = {
    "names": {"own": 1.5, "one": 1.5, "decoys": 0.5, "others": 1},
    "librispeech": {
        **{"near": 1.0, "decoys": 0.7, "wrong1000": 0.7, "n100": 0.5, "n1000": 0.5, "common100": 0.4, "10k": 0.3},
        **{"phrases100": 0.3, "stems": 0.3, "chapter": 0.3, "chapter-decoys": 0.3, "100k": 0.2, "n3": 0.2},
    },
    "talks": {
        "terms": 3,
        "terms-near": 1,
        "unrelated": 1,
        "decoys": 1,
        "terms-unrelated": 0.7,
        "own": 1,
        "others": 0.7,
    },
    "notes": {"own": 1, "own-near": 1, "decoys": 1, "more-decoys": 1, "tempting": 2, "glossary": 1},
}


def pools_of(data: Path) -> Pools:
    return {
        (model, corpus, lists): Pool(samples, weight * LISTS[corpus][lists])
        for model, corpora in MODELS.items()
        for corpus, weight in corpora.items()
        for lists, samples in collect(data, model, corpus).items()
    }


def store(fitted: judge.Judge) -> None:
    """A line for each screen and each row of a matrix."""
    networks = {
        name: {"names": each.names, "inner": each.inner.round(5).tolist(), "outer": each.outer.round(5).tolist()}
        for name, each in [("alone", fitted.alone), ("in_recording", fitted.in_recording)]
    }
    text = json.dumps({"screens": fitted.screens, **networks})
    STORED.write_text(text.replace("], ", "],\n").replace("}, ", "},\n") + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    if not HYBRID.exists():
        parser.error(f"there is no {HYBRID}: run make small-models first")
    with quiet(), torch.no_grad():
        pools = pools_of(data)
    store(fitted := fit_judge(pools))
    for names, pool in pools.items():
        for length in (1, WHOLE) if pool.has_recordings else (1,):
            print(*names, "whole" if length == WHOLE else "clips", pool.summary(pool.logits(fitted, length)))


if __name__ == "__main__":
    main()
