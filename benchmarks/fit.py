"""Fits the judge's weights on dev, and prints them for `earmark/search/correction/weights.py`.

python -m benchmarks.fit DATA spotter|verifier|transducer
"""

import argparse
import pickle
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

from benchmarks import crf
from benchmarks.caching import CACHE, keyed, stamps
from benchmarks.data import COMMON, FEW, NAMES, PHRASES, SIZES, WRONG, Utterance, fingerprint, utterances
from benchmarks.outputs import ctc_model, whisper_model
from benchmarks.small_models import HYBRID, hybrid
from benchmarks.systems import systems
from benchmarks.systems.ctc import greedy_draft
from earmark import Options, PhraseList
from earmark.search.biaser import Biaser, correct
from earmark.search.correction.draft import Draft

BREADTH = 1.5  # so that the fit also sees candidates that today's weights would prune
# The points of WER that 1,000 wrong words may add on dev.
HARM = {"spotter": 0.26, "verifier": 0.14, "transducer": 0.2}
# Each kind of list, its weight in the fit, and how much a wrong edit counts in it.
LISTS = {
    "n100": (1, 0.5),
    "n1000": (1, 0.5),
    WRONG: (1, 0.7),
    "10k": (0.5, 1.3),
    "100k": (0.3, 2.2),
    PHRASES: (0.5, 1),
    COMMON: (0.5, 1),
    FEW: (0.3, 1),
}
# The models have read the names in LibriSpeech's books. A user's are new to them, and lose more.
SUBSETS = {"dev": LISTS, NAMES: {lists: (0.3 * LISTS[lists][0], LISTS[lists][1]) for lists in (FEW, *SIZES, WRONG)}}
# Whisper often splits a rare word, so the verifier's right edits mend other words too, and it can afford more.
VERIFIER_CAUTION = {"10k": 1.0, "100k": 1.3}
REWARDS = [
    "constant",
    "share",
    "replaced_rarity",
    "length",
    "rarity",
    "commonness",
    "anchors",
    "extra_words",
    "unchanged",
    "support",
]
FURTHER = {"spotter": ["replaced_length", "joined", "doubt"], "verifier": ["replaced_length"], "transducer": []}


def draft_of(part: str, utterance: Utterance) -> Draft:
    if part == "spotter":
        return greedy_draft(ctc_model().log_probs(utterance))
    if part == "verifier":
        inputs = whisper_model().inputs(utterance)
        with patch.object(whisper_model().recognizer.backend, "_encode", lambda _: inputs.encoded):
            return whisper_model().recognizer.backend.draft(inputs.samples, PhraseList())
    joint = systems("hybrid")["earmark-joint-greedy_batch"]
    joint.decode(encoded := joint.inputs(utterance), [], None)  # which sets the model up
    with hybrid().attachment.deferring() as drafts:
        joint.decode(encoded, None, None)
    return drafts[0]


def samples_of(part: str, with_each_list: Sequence[Utterance]) -> list[crf.Sample]:
    draft = draft_of(part, with_each_list[0])
    biasers = [Biaser(PhraseList.of(each.phrases), draft.vocabulary, Options()) for each in with_each_list]
    return [crf.label(with_each_list[0].text, each) for each in correct([draft] * len(biasers), biasers, BREADTH)]


def collect(data: Path, part: str, subset: str) -> dict[str, crf.Condition]:
    kinds = SUBSETS[subset]
    listed = [utterances(data, subset, lists) for lists in kinds]
    inputs = [*map(fingerprint, listed), stamps([HYBRID] if part == "transducer" else [])]
    path = keyed(CACHE / "samples", part, inputs) / "samples.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps([samples_of(part, row) for row in zip(*listed, strict=True)]))
    # Where the model itself loops, any edit that merges words would count as a gain.
    pairs = zip(pickle.loads(path.read_bytes()), utterances(data, subset), strict=True)
    columns = zip(*(row for row, said in pairs if row and row[0].words <= 2 * len(said.text.split()) + 5), strict=True)
    cautions = VERIFIER_CAUTION if part == "verifier" else {}
    return {
        lists: crf.Condition(samples, weight, cautions.get(lists, caution))
        for (lists, (weight, caution)), samples in zip(kinds.items(), columns, strict=True)
    }


def main() -> None:
    import torch

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=list(HARM))
    data, part = vars(parser.parse_args()).values()
    torch.set_grad_enabled(False)
    conditions = {subset: collect(data, part, subset) for subset in SUBSETS}
    pooled = [condition for kinds in conditions.values() for condition in kinds.values()]
    if part == "verifier":
        print("PROPOSER =", crf.fit(pooled, [*REWARDS, "distance"], likelihood_only=True))
    words = {subset: sum(len(each.text.split()) for each in utterances(data, subset)) for subset in SUBSETS}
    weights = crf.fit(pooled, [*REWARDS, "distance", "root_loss", *FURTHER[part]])
    weights = crf.boldest(weights, conditions["dev"][WRONG], HARM[part] * words["dev"] / 100)
    print(part.upper(), "=", weights)
    for subset, kinds in conditions.items():
        for lists, condition in kinds.items():
            print(f"{subset} {lists}: {100 * condition.added_errors(weights) / words[subset]:+.2f} WER")


if __name__ == "__main__":
    main()
