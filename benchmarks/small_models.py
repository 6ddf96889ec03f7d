"""Trains a small stock NeMo hybrid and a small stock ESPnet model on wav2vec2's features, into `exp/small`.

    python -m benchmarks.small_models DATA hybrid|espnet

Training is on runs of words that grow longer, cut out by wav2vec2's alignment. Short runs are cheap for a
transducer, and teach an attention decoder where to look.
"""

import argparse
import random
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm, trange

from benchmarks import stock
from benchmarks.data import utterances
from benchmarks.outputs import WAV2VEC2, ctc_model
from earmark.integration.quiet import quiet
from earmark.search.evidence.alignment import force_align, token_spans

FOLDER, CONFIGS = Path("exp/small"), Path("recipes/small_models")
HYBRID, ESPNET = FOLDER / "hybrid.nemo", FOLDER / "espnet"
UTTERANCES = 1200  # every second one from the start: three hours
PIECES, WORDS_PER_BATCH, NOISE = 128, 100, 0.15


class Runs:
    """Draws batches of runs of words, with their features."""

    def __init__(self, data: Path) -> None:
        self.random, self.items, source = random.Random(0), [], ctc_model()
        for utterance in tqdm(utterances(data, "train")[::2][:UTTERANCES], "features"):
            letters = source.vocabulary.spell(utterance.text)
            spans = token_spans(force_align(source.log_probs(utterance), np.array(letters), source.blank), source.blank)
            cuts = [int(span.mean()) for span, letter in zip(spans, utterance.text, strict=True) if letter == " "]
            features = source.features(utterance).half()
            self.items.append((features, utterance.text.split(), [0, *cuts, len(features)]))
        self.pieces = stock.train_sentencepiece(
            (" ".join(words) for _, words, _ in self.items), FOLDER / "tokenizer", PIECES
        )

    def batch(self, longest: float) -> tuple[torch.Tensor, torch.Tensor, list[list[int]]]:
        """(batch, frames, size) features, their lengths, and the pieces."""
        count, features, targets = self.random.randint(3, round(longest)), [], []
        while len(targets) * count < WORDS_PER_BATCH:
            heard, words, cuts = self.random.choice(self.items)
            if len(words) >= count:
                first = min(max(self.random.randint(-1, len(words) - count + 1), 0), len(words) - count)
                features.append(heard[cuts[first] : cuts[first + count]].float())
                targets.append(self.pieces.encode(" ".join(words[first : first + count])))
        padded = pad_sequence(features, batch_first=True)
        # wav2vec2 was trained on this speech, so it is made less clear.
        padded = (
            padded * (torch.rand(len(padded), padded.shape[1], 1) > NOISE / 3) * (torch.rand(padded.shape[2]) > NOISE)
        )
        return padded, torch.tensor([len(each) for each in features]), targets


def padded_tokens(targets: list[list[int]], padding: int = 0) -> tuple[torch.Tensor, torch.Tensor]:
    tokens = pad_sequence([torch.tensor(target) for target in targets], batch_first=True, padding_value=padding)
    return tokens, torch.tensor([len(target) for target in targets])


def train_hybrid(runs: Runs, steps: int = 3000) -> None:
    from nemo.collections.asr.models import EncDecHybridRNNTCTCBPEModel
    from omegaconf import OmegaConf

    from earmark_nemo import huggingface

    backbone, config = ctc_model().model.encoder.backbone, OmegaConf.load(CONFIGS / "hybrid.yaml")
    config.tokenizer.dir = str(FOLDER / "tokenizer")
    config.preprocessor = huggingface.stand_in_preprocessor(backbone.config, config.sample_rate)
    config[huggingface.BLOCK] = huggingface.describe(WAV2VEC2, "preprocessor")
    model = EncDecHybridRNNTCTCBPEModel(config)

    def loss(progress: float) -> torch.Tensor:
        features, lengths, targets = runs.batch(5 + 10 * progress**2)
        encoded, frames = model.encoder(audio_signal=features.transpose(1, 2), length=lengths)
        return stock.hybrid_loss(model, encoded, frames, *padded_tokens(targets))

    stock.optimize(model, loss, trange(steps), steps, 2e-3)
    huggingface.install(model, backbone)
    model.save_to(str(HYBRID))


def train_espnet(runs: Runs, steps: int = 5000) -> None:
    from espnet2.tasks.asr import ASRTask

    pieces = [runs.pieces.id_to_piece(i) for i in range(len(runs.pieces))]
    tokens = {"token_list": ["<blank>", *pieces, "<sos/eos>"], "bpemodel": str(FOLDER / "tokenizer/tokenizer.model")}
    model = stock.build_espnet(ASRTask, {**yaml.safe_load((CONFIGS / "espnet.yaml").read_text()), **tokens}, ESPNET)
    frontend, model.frontend = model.frontend, None

    def loss(progress: float) -> torch.Tensor:
        features, lengths, targets = runs.batch(5 + 40 * progress**1.5)
        return model(features, lengths, *padded_tokens([[piece + 1 for piece in target] for target in targets], -1))[0]

    stock.optimize(model, loss, trange(steps), steps, 3e-3)
    model.frontend = frontend
    torch.save(model.state_dict(), ESPNET / "valid.acc.best.pth")


@cache
def hybrid() -> Any:
    with quiet():
        import earmark_nemo

        return earmark_nemo.restore_from(HYBRID).eval()


@cache
def espnet(beam: int = 5, ctc_weight: float = 0.3) -> Any:
    with quiet():
        from espnet2.bin.asr_inference import Speech2Text

        return Speech2Text(ESPNET / "config.yaml", ESPNET / "valid.acc.best.pth", beam_size=beam, ctc_weight=ctc_weight)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="+", choices=["hybrid", "espnet"])
    arguments = parser.parse_args()
    torch.manual_seed(0)
    with quiet():
        drawn = Runs(arguments.data)
        for name in arguments.models:
            {"hybrid": train_hybrid, "espnet": train_espnet}[name](drawn)
