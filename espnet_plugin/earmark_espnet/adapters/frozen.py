"""What Whisper's decoder makes of a right text. No adapter changes it, so a recipe computes it only once."""

from typing import NamedTuple, Self

import torch

from earmark_espnet.whisper.decoder import Pass, WhisperDecoder


class Frozen(NamedTuple):
    before_last: torch.Tensor  # (batch, tokens, size): the input of the last layer
    final: torch.Tensor  # (batch, tokens, size)
    rivals: torch.Tensor  # (batch, tokens, some): the likeliest next tokens

    @classmethod
    def of(cls, decoder: WhisperDecoder, encoded: torch.Tensor, tokens: torch.Tensor, rivals: int = 0) -> Self:
        run = Pass(decoder.project(encoded))
        final = decoder.run(run, tokens)
        likeliest = decoder.linear(decoder.output, final).topk(rivals).indices if rivals else tokens[..., None][..., :0]
        return cls(run.before_last, final, likeliest)
