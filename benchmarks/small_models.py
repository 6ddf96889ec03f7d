"""Trains small stock models on wav2vec2's features, into `exp/small`: NeMo's hybrid and CTC models, and ESPnet's.

    python -m benchmarks.small_models DATA hybrid|ctc|espnet

Training is on runs of words that grow longer. Short runs are cheap for a transducer, and teach an attention decoder
where to look.
"""

import argparse
from functools import cache
from pathlib import Path
from typing import Any

import torch
import yaml
from torch.nn.utils.rnn import pad_sequence
from tqdm import trange

from benchmarks import stock
from benchmarks.lessons import Lessons
from benchmarks.outputs import WAV2VEC2, ctc_model
from earmark.integration.quiet import quiet

FOLDER, CONFIGS = Path("exp/small"), Path("recipes/small_models")
HYBRID, CTC, ESPNET = FOLDER / "hybrid.nemo", FOLDER / "ctc.nemo", FOLDER / "espnet"
TOKENIZER = FOLDER / "tokenizer"
PIECES, PARAKEET_PIECES = 128, 1024
SPLICED = 0.4  # of the CTC model's lessons


def padded_tokens(targets: list[list[int]], padding: int = 0) -> tuple[torch.Tensor, torch.Tensor]:
    tokens = pad_sequence([torch.tensor(target) for target in targets], batch_first=True, padding_value=padding)
    return tokens, torch.tensor([len(target) for target in targets])


def few_pieces(lessons: Lessons) -> Any:
    return stock.train_sentencepiece((each.text for each in lessons.spoken), TOKENIZER, PIECES)


def nemo_config(name: str, tokenizer: Path) -> Any:
    from omegaconf import OmegaConf

    from earmark_nemo import huggingface

    config = OmegaConf.load(CONFIGS / f"{name}.yaml")
    config.tokenizer.dir = str(tokenizer)
    config.preprocessor = huggingface.stand_in_preprocessor(ctc_model().model.encoder.backbone.config, 16000)
    config[huggingface.BLOCK] = huggingface.describe(WAV2VEC2, "preprocessor")
    return config


def save_nemo(model: Any, path: Path) -> None:
    """With wav2vec2 in front of its encoder."""
    from earmark_nemo import huggingface

    huggingface.install(model, ctc_model().model.encoder.backbone)
    model.save_to(str(path))


def train_hybrid(lessons: Lessons, steps: int = 3000) -> None:
    from nemo.collections.asr.models import EncDecHybridRNNTCTCBPEModel

    pieces = few_pieces(lessons)
    model = EncDecHybridRNNTCTCBPEModel(nemo_config("hybrid", TOKENIZER))

    def loss(progress: float) -> torch.Tensor:
        features, lengths, texts = lessons.batch(5 + 10 * progress**2)
        encoded, frames = model.encoder(audio_signal=features.transpose(1, 2), length=lengths)
        return stock.hybrid_loss(model, encoded, frames, *padded_tokens(pieces.encode(texts)))

    stock.optimize(model, loss, trange(steps), steps, 2e-3)
    save_nemo(model, HYBRID)


def train_ctc(lessons: Lessons, steps: int = 6000) -> None:
    """With as many pieces as the model of BaLEEN's paper has."""
    from nemo.collections.asr.models import EncDecCTCModelBPE

    pieces = stock.train_sentencepiece(lessons.all_texts, tokenizer := FOLDER / "ctc-tokenizer", PARAKEET_PIECES)
    model = EncDecCTCModelBPE(nemo_config("ctc", tokenizer))

    def loss(progress: float) -> torch.Tensor:
        features, lengths, texts = lessons.batch(5 + 20 * progress**2, SPLICED)
        encoded, frames = model.encoder(audio_signal=features.transpose(1, 2), length=lengths)
        log_probs, (tokens, counts) = model.decoder(encoder_output=encoded), padded_tokens(pieces.encode(texts))
        return model.loss(log_probs=log_probs, targets=tokens, input_lengths=frames, target_lengths=counts)

    stock.optimize(model, loss, trange(steps), steps, 2e-3)
    save_nemo(model, CTC)


def train_espnet(lessons: Lessons, steps: int = 5000) -> None:
    from espnet2.tasks.asr import ASRTask

    pieces = few_pieces(lessons)
    names = [pieces.id_to_piece(i) for i in range(len(pieces))]
    tokens = {"token_list": ["<blank>", *names, "<sos/eos>"], "bpemodel": str(TOKENIZER / "tokenizer.model")}
    model = stock.build_espnet(ASRTask, {**yaml.safe_load((CONFIGS / "espnet.yaml").read_text()), **tokens}, ESPNET)
    frontend, model.frontend = model.frontend, None

    def loss(progress: float) -> torch.Tensor:
        features, lengths, texts = lessons.batch(5 + 40 * progress**1.5)
        after_blank = [[piece + 1 for piece in own] for own in pieces.encode(texts)]
        return model(features, lengths, *padded_tokens(after_blank, -1))[0]

    stock.optimize(model, loss, trange(steps), steps, 3e-3)
    model.frontend = frontend
    torch.save(model.state_dict(), ESPNET / "valid.acc.best.pth")


TRAINERS = {"hybrid": train_hybrid, "ctc": train_ctc, "espnet": train_espnet}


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
    parser.add_argument("models", nargs="+", choices=TRAINERS)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    with quiet():
        drawn = Lessons(arguments.data)
        for name in arguments.models:
            TRAINERS[name](drawn)
