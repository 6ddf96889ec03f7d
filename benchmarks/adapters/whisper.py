"""Whisper's adapters, alone and with the search. It resumes, and leaves each run's transcripts in `exp/bench`.

python -m benchmarks.adapters.whisper DATA [--systems NAME ...] [--sets NAME ...] [--subset dev --step 3]
"""

import argparse
import json
import shutil
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch

import earmark_espnet
from benchmarks.adapters.gate import oracle
from benchmarks.caching import RESULTS, keyed, stamps
from benchmarks.data import Utterance, fingerprint, tallies, utterances
from benchmarks.outputs import WHISPER, cached, whisper_model
from benchmarks.page import changes, markdown, rates_of
from earmark.adapters.files import DESCRIPTION
from earmark.evaluation.distractors import ListBuilder
from earmark.evaluation.metrics import Tally
from earmark.integration.quiet import quiet
from earmark.io.storage import write_whole

FOLDER = RESULTS / "adapters"
PAPER_FORM = {"reward": "flat", "refund": False, "verify": False}
TUNED = ("offset", "offset_all", "bonus", "rescore", "crowded_from")  # the settings that act only in a search


class System(NamedTuple):
    label: str
    adapter: str | None = None  # its folder under exp
    beam: int = 5
    options: dict[str, Any] | None = None
    has_oracle: bool = False
    is_untuned: bool = False


def gated(label: str, adapter: str = "lookahead", **options: Any) -> System:
    return System(label, adapter, 1, {**PAPER_FORM, **options})


SYSTEMS = {
    "stock": System("None"),
    "context-attention-published": System("A, as published", "context-attention-published"),
    "context-attention-untuned": System("A, earmark's layers alone", "context-attention", is_untuned=True),
    "context-attention": System("A, earmark's variant", "context-attention"),
    "dynamic-vocabulary-published": System("B, as published", "dynamic-vocabulary-published"),
    "dynamic-vocabulary-untuned": System("B, earmark's layers alone", "dynamic-vocabulary", is_untuned=True),
    "dynamic-vocabulary": System("B, earmark's variant", "dynamic-vocabulary"),
    "greedy": System("None, greedy", beam=1),
    "trie": System("The paper's baseline", None, 1, PAPER_FORM),
    "lookahead": gated("Look-ahead"),
    "lookahead-fade": gated("Look-ahead, `lookahead_fade` 6", lookahead_fade=6),
    "lookahead-top30": gated("Look-ahead, `lookahead_top` 30", lookahead_top=30),
    "lookahead-reward6": gated("Look-ahead, twice the reward", strength=2),
    "lookahead-k3": gated("Look-ahead, K = 3", "lookahead-k3"),
    "lookahead-long": gated("Look-ahead, after 12 epochs", "lookahead-long"),
    "lookahead-oracle": gated("Look-ahead with an oracle's predictions")._replace(has_oracle=True),
    "refund": System("A beam of 5 with a refund", options={"reward": "flat", "verify": False}),
}
WITH_BEAM = [name for name, system in SYSTEMS.items() if system.beam > 1 and not system.options]


@cache
def test_set(data: Path, subset: str, name: str) -> list[Utterance]:
    """`wrongN` has the lists of `earmark compare`: N keywords of other rows."""
    if name == "talks":
        return utterances(data.parent / "talks", "dev" if subset == "dev" else "test", "terms")
    if name == "traps":
        return utterances(data.parent / "traps", "traps", "phrases")
    if not name.startswith("wrong"):
        return utterances(data, subset, name)
    spoken = utterances(data, subset)
    builder = ListBuilder(keyword for each in spoken for keyword in each.keywords)
    return [each._replace(phrases=builder.build(each.text, [], int(name.removeprefix("wrong")))) for each in spoken]


def adapter_of(system: System) -> str | None:
    folder = Path("exp", system.adapter or "", "adapter")
    if not system.is_untuned:
        return system.adapter and str(folder)
    untuned = shutil.copytree(folder, FOLDER / f"{system.adapter}-untuned", dirs_exist_ok=True)
    description = json.loads((untuned / DESCRIPTION).read_text())
    description["settings"] = {key: value for key, value in description["settings"].items() if key not in TUNED}
    (untuned / DESCRIPTION).write_text(json.dumps(description))
    return str(untuned)


def transcribe(system: System, spoken: list[Utterance]) -> tuple[list[Any], float]:
    """The transcripts, and the seconds that they took after the encoder, whose output for a whole clip is kept."""
    recognizer, waves = whisper_model().recognizer, [each.samples() for each in spoken]
    backend, by_samples = recognizer.backend, {}
    encode, options = backend._encode, {**(system.options or {}), "adapter": adapter_of(system), "language": "en"}
    backend.attachment = earmark_espnet.attach(backend.speech2text, **options).attachment
    backend.speech2text.beam_search.beam_size = system.beam
    for utterance, wave in zip(spoken, waves, strict=True):
        by_samples[wave.tobytes()] = cached(WHISPER, utterance, lambda wave: encode([wave[0].numpy()])[0].half())

    def kept_or_encoded(pieces: Sequence[np.ndarray]) -> torch.Tensor:
        kept = (by_samples.get(piece.tobytes()) for piece in pieces)
        pairs = zip(pieces, kept, strict=True)
        return torch.stack([encode([piece])[0] if own is None else torch.tensor(own).float() for piece, own in pairs])

    start = time.process_time()
    with patch.object(backend, "_encode", kept_or_encoded):
        if not system.has_oracle:
            return recognizer.transcribe(waves, phrases_per_audio=[each.phrases for each in spoken]), _since(start)
        transcripts = []
        for utterance, wave in zip(spoken, waves, strict=True):
            with oracle(utterance.text, backend.tokenizer):
                transcripts.append(recognizer.transcribe(wave, utterance.phrases))
    return transcripts, _since(start)


def rows_of(name: str, set_name: str, spoken: list[Utterance]) -> list[dict[str, Any]]:
    system = SYSTEMS[name]
    weights = stamps(Path("exp", system.adapter, "adapter").glob("*")) if system.adapter else []
    path = keyed(FOLDER, weights, fingerprint(spoken)) / f"{name}.{set_name}.jsonl"
    if not path.exists():
        with quiet():
            transcripts, seconds = transcribe(system, spoken)
        rows = (
            {"id": each.id, "pred_text": transcript.text, "draft_text": transcript.draft, "seconds": seconds}
            for each, transcript in zip(spoken, transcripts, strict=True)
        )
        write_whole(path, "".join(json.dumps(row) + "\n" for row in rows))
    return [json.loads(line) for line in path.read_text().splitlines()]


class Measured(NamedTuple):
    plain: list[Tally]  # the stock model's draft, at the same beam
    alone: list[Tally]
    with_search: list[Tally]
    milliseconds: float


def measure(data: Path, name: str, set_name: str, subset: str = "test-other", step: int = 1) -> Measured:
    def counted(name: str, set_name: str, key: str) -> list[Tally]:
        return tallies(spoken, [row[key] for row in rows_of(name, set_name, test_set(data, subset, set_name)[::step])])

    spoken = test_set(data, subset, set_name)[::step]
    same_speech = set_name if set_name in ("talks", "traps") else "n100"
    return Measured(
        plain=counted("greedy" if SYSTEMS[name].beam == 1 else "stock", same_speech, "draft_text"),
        alone=counted(name, set_name, "draft_text"),
        with_search=counted(name, set_name, "pred_text"),
        milliseconds=1000 * rows_of(name, set_name, spoken)[0]["seconds"] / len(spoken),
    )


def librispeech_table(data: Path) -> str:
    def row(name: str) -> list[object]:
        plain, alone, with_search, milliseconds = measure(data, name, "n100")
        wrong = "-"
        if not SYSTEMS[name].is_untuned:
            counts = plain if name == "stock" else measure(data, name, "wrong250").alone
            wrong = f"{Tally.sum(counts).figures()['wer']:.2f}"
        cells = (f"{rates_of(counts)} ({changes(counts, plain, None)})" for counts in (alone, with_search))
        return [SYSTEMS[name].label, *cells, wrong, f"{milliseconds:.0f}"]

    header = ["Adapter", "Alone", "With the search", "WER alone with 250 wrong words", "ms"]
    return markdown(header, map(row, WITH_BEAM))


def talks_table(data: Path) -> str:
    def row(name: str) -> list[str]:
        cells = [SYSTEMS[name].label]
        for set_name, rate in (("talks", "bwer"), ("traps", None)):
            plain, alone, with_search, _ = measure(data, name, set_name)
            is_corrected = (SYSTEMS[name].options or {}).get("verify", True)
            cells += [changes(alone, plain, rate), changes(with_search, plain, rate) if is_corrected else "-"]
        return cells

    names = [name for name in WITH_BEAM if not SYSTEMS[name].is_untuned]
    header = ["Adapter", "Talks, alone", "With the search", "Traps, alone", "With the search"]
    return markdown(header, map(row, [*names, "greedy", "lookahead", "lookahead-fade"]))


def lookahead_table(data: Path) -> str:
    def row(name: str) -> list[object]:
        plain, alone, _, milliseconds = measure(data, name, "n100")
        return [SYSTEMS[name].label, rates_of(alone), changes(alone, plain, None), f"{milliseconds:.0f}"]

    names = ["greedy", "trie", *(name for name in SYSTEMS if name.startswith("lookahead")), "refund"]
    return markdown(["System", "Errors", "Words fixed and broken", "ms"], map(row, names))


def _since(start: float) -> float:
    return time.process_time() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--sets", nargs="+", default=["n100"], help="also talks, traps, near, wrong100 and the like")
    parser.add_argument("--subset", default="test-other")
    parser.add_argument("--step", type=int, default=1, help="take every nth utterance")
    arguments = parser.parse_args()
    for set_name in arguments.sets:
        for name in arguments.systems:
            plain, *own, milliseconds = measure(arguments.data, name, set_name, arguments.subset, arguments.step)
            alone, with_search = (changes(counts, plain, "wer" if set_name == "traps" else "bwer") for counts in own)
            errors = "" if set_name == "traps" else f" ({rates_of(own[0])})"
            print(
                f"{set_name} {name}: {alone}{errors}; with the search {with_search}; {milliseconds:.0f} ms", flush=True
            )
