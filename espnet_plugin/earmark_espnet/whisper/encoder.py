"""Whisper's log-mel features and audio encoder, as an ESPnet encoder that takes waveforms."""

import torch
from espnet2.asr.encoder.abs_encoder import AbsEncoder
from transformers import WhisperFeatureExtractor

from earmark.errors import EarmarkError
from earmark.integration.products import Products
from earmark_espnet.whisper.checkpoint import load_encoder


class WhisperEncoder(AbsEncoder):
    """Pads each waveform to Whisper's 30 s window, and refuses one that is longer."""

    def __init__(self, input_size: int = 1, model: str = "openai/whisper-base") -> None:
        super().__init__()
        self.encoder = load_encoder(model)
        self.features = WhisperFeatureExtractor(self.encoder.config.num_mel_bins)
        Products(packs=True).install(self.encoder)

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
        weight = self.encoder.conv1.weight
        at_once = 1 if weight.is_cpu else len(waves)  # one window fills a processor, and more overflow its cache
        parts = []
        for start in range(0, len(waves), at_once):
            own = waves[start : start + at_once]
            mels = self.features(own, sampling_rate=rate, return_tensors="pt", device=str(weight.device))
            parts.append(self.encoder(mels.input_features.to(weight)).last_hidden_state)
        encoded = torch.cat(parts).float()  # a search keeps its scores in this dtype
        return encoded, torch.full_like(ilens, encoded.shape[1]), None
