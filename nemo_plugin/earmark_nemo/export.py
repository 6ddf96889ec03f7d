"""Folds a list's BaLEEN offsets into a model's own biases, which gives a file that needs no earmark."""

from pathlib import Path
from typing import Any

import torch
from omegaconf import open_dict

from earmark.errors import EarmarkError
from earmark.phrases import PhraseList
from earmark_nemo.attaching import detach
from earmark_nemo.huggingface import BLOCK as WAV2VEC2_BLOCK
from earmark_nemo.huggingface import Wav2Vec2
from earmark_nemo.injection import layers_of
from earmark_nemo.model import BLOCK


def export(model: Any, phrases: PhraseList, output: Path) -> None:
    """This uses the model up. The search is no part of the file, whose transcript is that of `strength=0`."""
    injection, listed = model.injection, model.attachment.phrases + phrases
    if injection is None or injection.method != "baleen" or not listed:
        raise EarmarkError(f"a {output.suffix} file takes a list through a BaLEEN --adapter: give both")
    if WAV2VEC2_BLOCK in model.cfg and (output.suffix == ".nemo" or not isinstance(model.encoder, Wav2Vec2)):
        raise EarmarkError("stock NeMo cannot open wav2vec2: export a Hugging Face model as .onnx")
    with torch.no_grad():
        for layer, offset in zip(injection.module.layers, injection.precomputed(listed), strict=True):
            _last_bias(layers_of(model.encoder)[layer]).add_(offset)
    with open_dict(detach(model).cfg):
        model.cfg.pop(BLOCK, None)
    if output.suffix == ".nemo":
        model.save_to(str(output))
    elif isinstance(model.encoder, Wav2Vec2):
        shapes = {"samples": {1: "samples"}, "log_probs": {1: "frames"}}
        names = {"input_names": ["samples"], "output_names": ["log_probs"], "dynamic_axes": shapes}
        torch.onnx.export(_OneWaveform(model).eval(), (torch.randn(1, 16000),), str(output), dynamo=False, **names)  # type: ignore[arg-type]
    else:
        model.export(str(output))


def _last_bias(layer: Any) -> torch.Tensor:
    """The bias that is added last in a layer."""
    if hasattr(layer, "norm_out"):
        return layer.norm_out.bias
    return (
        layer.feed_forward.output_dense.bias
        if "StableLayerNorm" in type(layer).__name__
        else layer.final_layer_norm.bias
    )


class _OneWaveform(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.encoder, self.head = model.encoder, model.decoder.decoder_layers

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        return self.head(self.encoder.encode(samples[0]).T[None]).transpose(1, 2).log_softmax(-1)
