"""Builds stock NeMo and ESPnet models from configs, and trains them on a CPU: the small models and the tests' toys."""

from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import yaml


def train_sentencepiece(texts: Iterable[str], folder: Path, size: int, **settings: Any) -> Any:
    """A tokenizer folder as NeMo expects it."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = {
        "model_type": "bpe",
        "bos_id": -1,
        "eos_id": -1,
        "character_coverage": 1.0,
        "minloglevel": 2,
        **settings,
    }
    prefix = str(folder / "tokenizer")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_prefix=prefix, vocab_size=size, **settings
    )
    pieces = sentencepiece.SentencePieceProcessor(f"{prefix}.model")
    (folder / "vocab.txt").write_text("".join(f"{pieces.id_to_piece(i)}\n" for i in range(1, len(pieces))), "utf-8")
    return pieces


def build_espnet(task: Any, config: dict[str, Any], folder: Path) -> Any:
    """The model, with its `config.yaml` written as training would."""
    folder.mkdir(parents=True, exist_ok=True)
    whole = {**vars(task.get_parser().parse_args([])), **config}
    (folder / "config.yaml").write_text(yaml.safe_dump(whole, allow_unicode=True), "utf-8")
    return task.build_model(Namespace(**whole))


def transducer_loss(
    logits: torch.Tensor, tokens: torch.Tensor, frames: torch.Tensor, lengths: torch.Tensor, blank: int
) -> Any:
    """torchaudio's, since NeMo's own runs in plain Python on a CPU."""
    from torchaudio.functional import rnnt_loss

    return rnnt_loss(logits[:, : frames.max()].contiguous(), tokens.int(), frames.int(), lengths.int(), blank)


def hybrid_loss(
    model: Any, encoded: torch.Tensor, frames: torch.Tensor, tokens: torch.Tensor, lengths: torch.Tensor
) -> Any:
    """Of a NeMo RNN-T, and of its CTC head if it has one."""
    predicted = model.decoder(targets=tokens, target_length=lengths)[0]
    logits = model.joint.joint(encoded.transpose(1, 2), predicted.transpose(1, 2))
    loss = transducer_loss(logits, tokens, frames, lengths, model.decoder.blank_idx)
    if not hasattr(model, "ctc_decoder"):
        return loss
    log_probs = model.ctc_decoder(encoder_output=encoded)
    return loss + model.ctc_loss(log_probs=log_probs, targets=tokens, input_lengths=frames, target_lengths=lengths) / 2


def optimize(model: Any, loss: Callable[[float], torch.Tensor], steps: Iterable[int], total: int, rate: float) -> None:
    """`loss` is told how far training has come, from 0 to 1."""
    optimizer = torch.optim.AdamW(model.parameters(), rate, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, rate, total_steps=total, pct_start=0.1, cycle_momentum=False
    )
    model.train()
    for step in steps:
        optimizer.zero_grad()
        loss(step / total).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0, foreach=True)
        optimizer.step()
        schedule.step()
    model.eval()
