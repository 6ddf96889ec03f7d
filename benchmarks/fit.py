"""Fits the judge's weights on dev, and prints them for `earmark/search/constants.py`.

python -m benchmarks.fit DATA spotter|verifier|transducer
"""

import argparse
import pickle
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import crf
from benchmarks.data import COMMON, FEW, NAMES, PHRASES, SIZES, WRONG, Utterance, utterances
from benchmarks.outputs import CACHE, ctc_model
from benchmarks.systems import systems
from earmark.phrases import PhraseList
from earmark.search import spotter, verifier
from earmark.search.draft import Draft
from earmark.search.index import Index
from earmark.search.probe import PROBE

# The points of WER that 1,000 wrong words may add on dev. The verifier shares its allowance with the rewards.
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


def spotter_sample(utterance: Utterance, index: Index) -> crf.Sample:
    model = ctc_model()
    posteriors = spotter.Posteriors(model.log_probs(utterance), model.vocabulary, model.blank)
    draft = Draft(posteriors.reading, index)
    generous = np.full(len(draft), 4 + spotter.MAX_LOSS - spotter.LOSS_PER_CROWDING * index.crowding)
    return crf.label(utterance.text, draft, *spotter.propose(posteriors, draft, generous))


class Sampler:
    """Takes a probe's place, to be handed the means of asking a decoder about its hypothesis."""

    def __init__(self, utterance: Utterance, indexes: list[Index]) -> None:
        self.text, self.indexes, self.samples = utterance.text, indexes, []

    def in_decoder(self, draft: Draft, tokenize: verifier.Tokenize, losses: verifier.Losses, *_: object) -> None:
        for index in self.indexes:
            listed = Draft(draft.reading, index)
            candidates, features = verifier.propose(listed, 1.0, generosity=1.5)
            verifier.check(listed, candidates, features, tokenize, losses)
            self.samples.append(crf.label(self.text, listed, candidates, features))


def decoder_samples(model: str, name: str, utterance: Utterance, indexes: list[Index]) -> list[crf.Sample]:
    """On a system's greedy transcript, which a list of one unlikely word does not change."""
    sampler, system = Sampler(utterance, indexes), systems(model)[name]
    token = PROBE.set(sampler)
    system.decode(system.inputs(utterance), ["zzyzx"], None)
    PROBE.reset(token)
    return sampler.samples


SAMPLERS = {
    "spotter": lambda utterance, indexes: [spotter_sample(utterance, index) for index in indexes],
    "verifier": partial(decoder_samples, "whisper-tiny.en", "earmark-greedy"),
    "transducer": partial(decoder_samples, "hybrid", "earmark-joint-greedy_batch"),
}


def collect(data: Path, part: str, subset: str) -> dict[str, crf.Condition]:
    path, kinds = CACHE / f"{part}-{subset}-samples.pickle", SUBSETS[subset]
    if not path.exists():
        rows = zip(*(utterances(data, subset, lists) for lists in kinds), strict=True)
        found = [SAMPLERS[part](row[0], [Index.of(PhraseList.of(each.phrases), "en") for each in row]) for row in rows]
        path.write_bytes(pickle.dumps(found))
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
