"""Keeps on disk what a wav2vec2 network computes before any adapter has a hand in it."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from earmark.adapters.files import fingerprint
from earmark.io.storage import write_whole
from earmark_nemo.huggingface import Wav2Vec2


def keep_frozen(model: Any, folder: Path) -> None:
    """That is all of it in front of a stock encoder, and else its convolutions. A spectrogram is cheaper to redo."""
    if isinstance(model.preprocessor, Wav2Vec2):
        frozen, method = model.preprocessor, "encode"
    elif isinstance(model.encoder, Wav2Vec2):
        frozen, method = model.encoder.backbone.feature_extractor, "forward"
    else:
        return
    folder = folder / fingerprint(torch.nn.utils.parameters_to_vector(frozen.parameters()))
    folder.mkdir(parents=True, exist_ok=True)
    setattr(frozen, method, partial(_kept, getattr(frozen, method), folder))


@torch.no_grad()
def _kept(compute: Callable[[torch.Tensor], torch.Tensor], folder: Path, wave: torch.Tensor) -> torch.Tensor:
    """In half precision, the first time too."""
    path = folder / f"{hashlib.sha256(wave.float().cpu().numpy().tobytes()).hexdigest()}.safetensors"
    if not path.exists():
        write_whole(path, safetensors.torch.save({"states": compute(wave).half().cpu().contiguous()}))
    return safetensors.torch.load_file(path)["states"].to(wave)
