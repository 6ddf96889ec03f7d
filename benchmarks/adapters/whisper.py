"""Whisper's adapters, alone and with the search. It resumes, and leaves each run's transcripts in `exp/bench`.

python -m benchmarks.adapters.whisper DATA [--systems NAME ...] [--sets NAME ...] [--subset dev --step 3]
"""

import argparse
import json
import shutil
import time
from collections.abc import Sequence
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
from earmark.adapters.files import DESCRIPTION
from earmark.evaluation.distractors import ListBuilder
from earmark.evaluation.metrics import Tally, fixed_and_broken
from earmark.integration.quiet import quiet
from earmark.io.storage import write_whole

FOLDER = RESULTS / "adapters"
PAPER_FORM = {"reward": "flat", "refund": False, "verify": False}
TUNED = ("offset", "offset_all", "bonus", "rescore", "crowded_from")  # the settings that act only in a search


class System(NamedTuple):
    adapter: str | None = None  # its folder under exp
    beam: int = 5
    options: dict[str, Any] | None = None
    is_untuned: bool = False
    has_oracle: bool = False


def gated(adapter: str = "lookahead", **options: Any) -> System:
    return System(adapter, 1, {**PAPER_FORM, **options})


SYSTEMS = {
    "stock": System(),
    **{
        name: system
        for method in ("context-attention", "dynamic-vocabulary")
        for name, system in {
            f"{method}-published": System(f"{method}-published"),
            f"{method}-untuned": System(method, is_untuned=True),
            method: System(method),
        }.items()
    },
    "greedy": System(beam=1),
    "trie": System(None, 1, PAPER_FORM),
    "lookahead": gated(),
    "lookahead-fade": gated(lookahead_fade=6),
    **{f"lookahead-top{top}": gated(lookahead_top=top) for top in (3, 30)},
    **{f"lookahead-reward{reward}": gated(strength=reward / 3) for reward in (1.5, 6)},
    "lookahead-k3": gated("lookahead-k3"),
    "lookahead-long": gated("lookahead-long"),
    "lookahead-oracle": gated()._replace(has_oracle=True),
    "refund": System(options={"reward": "flat", "verify": False}),
}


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


def summary(name: str, set_name: str, spoken: list[Utterance]) -> str:
    """Words are fixed and broken against the stock model's draft, at the same beam."""
    rows, parts = rows_of(name, set_name, spoken), []
    plain = rows_of("greedy" if SYSTEMS[name].beam == 1 else "stock", set_name, spoken)
    before = tallies(spoken, [row["draft_text"] for row in plain])
    for label, key in (("alone", "draft_text"), ("with the search", "pred_text")):
        now = tallies(spoken, [row[key] for row in rows])
        figures = Tally.sum(now).figures()
        rates = " / ".join("-" if figures[rate] is None else f"{figures[rate]:.2f}" for rate in ("wer", "uwer", "bwer"))
        parts.append("{} {}, {fixed} fixed, {broken} broken".format(label, rates, **fixed_and_broken(now, before)))
    is_corrected = (SYSTEMS[name].options or {}).get("verify", True)
    return "; ".join([*parts[: 1 + is_corrected], f"{1000 * rows[0]['seconds'] / len(rows):.0f} ms"])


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
        utterances_of_set = test_set(arguments.data, arguments.subset, set_name)[:: arguments.step]
        for name in arguments.systems:
            print(f"RESULT {set_name} {name}: {summary(name, set_name, utterances_of_set)}", flush=True)
