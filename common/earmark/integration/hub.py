"""Hugging Face checkpoints, named or in a folder, and the device and precision that a model is given."""

import warnings
from typing import Any

from earmark.errors import EarmarkError, EarmarkWarning

DTYPES = ("float32", "bfloat16", "float16")
TRAINING_ONLY = "masked_spec_embed"  # wav2vec2's masking vector, which published checkpoints leave out


def choose_device(device: str | None) -> str:
    import torch

    return device or ("cuda" if torch.cuda.is_available() else "cpu")


def choose_dtype(dtype: Any, device: str | None) -> Any:
    """The torch dtype, given that or its name."""
    import torch

    if (name := str(dtype).removeprefix("torch.")) not in DTYPES:
        raise EarmarkError(f"dtype must be {', '.join(DTYPES[:-1])} or {DTYPES[-1]}, not {dtype!r}")
    if choose_device(device) == "cpu" and not cpu_multiplies(getattr(torch, name)):
        warnings.warn(f"this processor emulates {name}, so float32 is faster", EarmarkWarning, stacklevel=3)
    return getattr(torch, name)


def cpu_multiplies(dtype: Any) -> bool:
    """Whether oneDNN has matrix products in a dtype on this processor."""
    import torch

    if dtype == torch.float32 or not torch.backends.mkldnn.is_available():
        return dtype == torch.float32
    checks = {torch.bfloat16: "_is_mkldnn_bf16_supported", torch.float16: "_is_mkldnn_fp16_supported"}
    return dtype in checks and getattr(torch.ops.mkldnn, checks[dtype])()


def load_weights(model_class: Any, name: str, **arguments: Any) -> Any:
    """A transformers model, by default in single precision. Transformers itself makes missing weights random."""
    from transformers.utils import logging

    previous = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **{**kwargs, "disable": True}))
    try:
        model, report = model_class.from_pretrained(name, output_loading_info=True, **{"dtype": "float32", **arguments})
    finally:
        logging.set_tqdm_hook(previous)
    missing = sorted(key for key in report["missing_keys"] if not key.endswith(TRAINING_ONLY))
    if missing:
        raise EarmarkError(f"{name} lacks {len(missing)} weights, such as {missing[0]}: use a fine-tuned checkpoint")
    return model
