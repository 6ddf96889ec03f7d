"""Whisper's log-mel features and audio encoder, as an ESPnet encoder that takes waveforms."""

import torch
from espnet2.asr.encoder.abs_encoder import AbsEncoder
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

from earmark.errors import EarmarkError
from earmark.integration.hub import load_weights
from earmark_espnet.whisper.packing import pack_linear_layers


class WhisperEncoder(AbsEncoder):
    """Pads each waveform to Whisper's 30 s window, and refuses one that is longer."""

    def __init__(self, input_size: int = 1, model: str = "openai/whisper-base") -> None:
        super().__init__()
        self.features = WhisperFeatureExtractor.from_pretrained(model)
        self.encoder = load_weights(WhisperForConditionalGeneration, model).model.encoder
        pack_linear_layers(self.encoder)

    def output_size(self) -> int:
        return self.encoder.config.d_model

    def forward(
        self, xs_pad: torch.Tensor, ilens: torch.Tensor, prev_states: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, None]:
        """Encode (batch, samples) at 16 kHz into (batch, 1500, size)."""
        rate, longest = self.features.sampling_rate, int(ilens.max())
        if longest > self.features.n_samples:
            raise EarmarkError(
                f"Whisper hears {self.features.chunk_length} s at a time, and this audio has {longest / rate:.1f} s: "
                "cut it, or transcribe it with earmark.load, which does"
            )
        waves = [wave[:length].float().cpu().numpy() for wave, length in zip(xs_pad, ilens, strict=True)]
        mels = self.features(waves, sampling_rate=rate, return_tensors="pt").input_features
        encoded = self.encoder(mels.to(self.encoder.conv1.weight)).last_hidden_state
        return encoded, torch.full_like(ilens, encoded.shape[1]), None
