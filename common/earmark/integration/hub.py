"""Hugging Face checkpoints, named or in a folder, and the device that a model goes to."""

from typing import Any

from earmark.errors import EarmarkError

TRAINING_ONLY = "masked_spec_embed"  # wav2vec2's masking vector, which published checkpoints leave out


def choose_device(device: str | None) -> str:
    import torch

    return device or ("cuda" if torch.cuda.is_available() else "cpu")


def load_weights(model_class: Any, name: str) -> Any:
    """A transformers model in single precision. Transformers itself fills missing weights with random numbers."""
    from transformers.utils import logging

    previous = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **{**kwargs, "disable": True}))
    try:
        model, report = model_class.from_pretrained(name, dtype="float32", output_loading_info=True)
    finally:
        logging.set_tqdm_hook(previous)
    missing = sorted(key for key in report["missing_keys"] if not key.endswith(TRAINING_ONLY))
    if missing:
        raise EarmarkError(f"{name} lacks {len(missing)} weights, such as {missing[0]}: use a fine-tuned checkpoint")
    return model
