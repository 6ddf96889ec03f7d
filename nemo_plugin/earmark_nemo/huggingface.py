"""A Hugging Face CTC checkpoint of the wav2vec2 family as a NeMo CTC model."""

import json
import math
from collections.abc import Collection
from typing import Any

import langcodes
import torch
from nemo.collections.asr.models import EncDecCTCModel
from nemo.core import NeuralModule
from omegaconf import OmegaConf
from transformers import AutoConfig, AutoFeatureExtractor, AutoModel, AutoModelForCTC, AutoTokenizer

from earmark.errors import EarmarkError
from earmark.integration.hub import load_weights
from earmark.integration.products import Products

BLOCK = "wav2vec2"  # of a model's config: what `install` needs
_MODULES = "nemo.collections.asr.modules"


class Wav2Vec2(NeuralModule):
    """Encodes each waveform alone: these models hear padding, so a batch would change their output."""

    subsampling_factor = 1
    row, rows = 0, 1  # the one that is being encoded, and how many the batch has

    def __init__(self, backbone: Any, normalize: bool, sample_rate: int) -> None:
        super().__init__()
        self.backbone, self.normalize, self._sample_rate = backbone, normalize, sample_rate
        self.shortest = 2 * math.prod(backbone.config.conv_stride)
        Products(packs=False).install(backbone)

    def forward(self, length: torch.Tensor, **signal: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """(batch, samples), under an encoder's or a preprocessor's name for it -> (batch, size, frames)"""
        (waves,) = signal.values()
        encoded, self.rows = [], len(waves)
        for self.row, (wave, samples) in enumerate(zip(waves, length.tolist(), strict=True)):
            encoded.append(self.encode(torch.nn.functional.pad(wave[:samples], (0, max(self.shortest - samples, 0)))))
        padded = torch.nn.utils.rnn.pad_sequence(encoded, batch_first=True)
        return padded.transpose(1, 2), length.new_tensor([len(frames) for frames in encoded])

    def encode(self, wave: torch.Tensor) -> torch.Tensor:
        """(samples,) -> (frames, size)"""
        if self.normalize:
            wave = (wave - wave.mean()) / (wave.var(unbiased=False) + 1e-7).sqrt()
        return self.backbone(wave[None].to(self.backbone.dtype)).last_hidden_state[0]


class Waveform(NeuralModule):
    """The preprocessor of a model that takes samples."""

    def __init__(self, sample_rate: int) -> None:
        super().__init__()
        self._sample_rate = sample_rate

    def forward(self, input_signal: torch.Tensor, length: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return input_signal, length


def from_huggingface(name: str, language: str | None = None) -> EncDecCTCModel:
    """A model by its name or folder. One that writes only capitals writes lower case, as NeMo's do.

    `language` chooses among the output layers of a model that has one for each, as MMS does.
    """
    tokenizer, of_language = AutoTokenizer.from_pretrained(name), {}
    if language and getattr(tokenizer, "target_lang", None):
        tokenizer.set_target_lang(_mms_language(language, tokenizer.vocab))
        of_language = {"target_lang": tokenizer.target_lang, "ignore_mismatched_sizes": True}
    source = load_weights(AutoModelForCTC, name, **of_language)
    if source.main_input_name != "input_values":
        raise EarmarkError(f"{name} takes spectrograms; of Hugging Face's CTC models, earmark runs those of waveforms")
    blank, head = tokenizer.pad_token_id if of_language else source.config.pad_token_id, source.lm_head
    order = [*(i for i in range(head.out_features) if i != blank), blank]  # NeMo's blank is last
    labels = [token or f"<{i}>" for i, token in zip(order, tokenizer.convert_ids_to_tokens(order[:-1]), strict=False)]
    if not any(label.islower() for label in labels if len(label) == 1):
        labels = [label.lower() for label in labels]
    labels = [" " if label == tokenizer.word_delimiter_token else label for label in labels]

    block = describe(name, "encoder")
    stand_in = {
        "filters": 1,
        "repeat": 1,
        "kernel": [1],
        "stride": [1],
        "dilation": [1],
        "dropout": 0,
        "residual": False,
    }
    config = {
        "sample_rate": block["sample_rate"],
        "labels": labels,
        "preprocessor": stand_in_preprocessor(source.config, block["sample_rate"]),
        "encoder": {"_target_": f"{_MODULES}.ConvASREncoder", "feat_in": 1, "activation": "relu", "jasper": [stand_in]},
        "decoder": {"_target_": f"{_MODULES}.ConvASRDecoder", "feat_in": head.in_features},
        BLOCK: block,
    }
    config["decoder"].update(num_classes=len(labels), vocabulary=labels)
    model = EncDecCTCModel(OmegaConf.create(config))
    install(model, source.base_model)
    model.decoder.decoder_layers[0].load_state_dict({"weight": head.weight[order, :, None], "bias": head.bias[order]})
    return model.eval()


def _mms_language(language: str, known: Collection[str]) -> str:
    """MMS names languages by three letters, and some also by a script or a dialect."""
    code = (
        language if language in known or not langcodes.tag_is_valid(language) else langcodes.get(language).to_alpha3()
    )
    found = [code] if code in known else [name for name in known if name.startswith(f"{code}-")]
    if len(found) != 1:
        way_out = f"name one of {', '.join(found)}" if found else "give one of the codes in its vocab.json"
        raise EarmarkError(f'the model has no single language "{language}": {way_out}')
    return found[0]


def describe(name: str, role: str) -> dict[str, Any]:
    """The block that makes a checkpoint a model's `encoder`, or its `preprocessor` in front of a stock encoder."""
    features, config = AutoFeatureExtractor.from_pretrained(name), AutoConfig.from_pretrained(name)
    settings = json.dumps({key: value for key, value in config.to_dict().items() if key != "_name_or_path"})
    return {"role": role, "normalize": features.do_normalize, "sample_rate": features.sampling_rate, "config": settings}


def stand_in_preprocessor(config: Any, sample_rate: int) -> dict[str, Any]:
    """A stock one with the checkpoint's frame rate, from which NeMo computes timestamps."""
    stride = math.prod(config.conv_stride) / sample_rate
    return {"_target_": f"{_MODULES}.AudioToMelSpectrogramPreprocessor", "window_stride": stride}


def install(model: Any, backbone: Any = None) -> None:
    """Put the block's network in the place of its stand-in. Without a `backbone`, its weights are still to load."""
    block = model.cfg[BLOCK]
    if backbone is None:
        backbone = AutoModel.from_config(AutoConfig.for_model(**json.loads(block.config)))
    model.preprocessor = Waveform(block.sample_rate)
    setattr(model, block.role, Wav2Vec2(backbone, block.normalize, block.sample_rate))
