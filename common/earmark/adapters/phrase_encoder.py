"""One vector for each entry of a list: section III-A of "How to Recognize New Words" (arXiv 2608.05759)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModel, MBartConfig
from transformers.models.mbart.modeling_mbart import MBartEncoder

PADDING = -1
AT_ONCE = 2048  # entries
SHAPE = ("d_model", "encoder_layers", "encoder_attention_heads", "encoder_ffn_dim", "activation_function")


class Entries(NamedTuple):
    """An encoded list."""

    tokens: torch.Tensor  # (entries, longest), padded
    embedded: torch.Tensor  # (entries, longest, size): Z^emb
    summaries: torch.Tensor  # (entries, size): Z^s
    letters: torch.Tensor | None = None  # (entries, some), for an adapter that compares spellings


def encoder_shape(pretrained: str) -> dict[str, Any]:
    config = AutoConfig.from_pretrained(pretrained)
    return {key: getattr(config, key) for key in SHAPE}


class PhraseEncoder(nn.Module):
    """An mBART encoder over the recognizer's token embeddings, and a mean. Linear maps bridge the two sizes."""

    def __init__(
        self, size: int, shape: dict[str, Any], pretrained: str | None = None, summary_size: int | None = None
    ) -> None:
        super().__init__()
        self.encoder = MBartEncoder(MBartConfig(**shape, vocab_size=3))
        del self.encoder.embed_tokens
        if pretrained:
            weights = AutoModel.from_pretrained(pretrained).encoder.state_dict()
            self.encoder.load_state_dict({key: weights[key] for key in self.encoder.state_dict()})
        self.into = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, shape["d_model"]))
        self.back = nn.Linear(shape["d_model"], summary_size or size)

    @torch.no_grad()
    def center(self, embeddings: torch.Tensor) -> None:
        """Start with inputs that differ. Whisper's embeddings are mostly one vector that they all share."""
        norm: Any = self.into[0]
        inputs = functional.layer_norm(embeddings.float(), embeddings.shape[1:])
        norm.weight.fill_(1 / inputs.std(0).mean())
        norm.bias.copy_(-inputs.mean(0) * norm.weight)

    def forward(self, entries: Sequence[Sequence[int]], embeddings: torch.Tensor) -> Entries:
        tokens = pad_sequence([torch.tensor(entry) for entry in entries], True, PADDING).to(embeddings.device)
        embedded, real = embeddings[tokens], tokens != PADDING
        order = real.sum(1).argsort(stable=True)
        parts = []
        for rows in order.split(min(AT_ONCE, len(order) // 4 + 16)):  # of similar lengths, so that little is padding
            mask = real[rows, : int(real[rows].sum(1).max())]
            states = self.encoder(inputs_embeds=self.into(embedded[rows, : mask.shape[1]]), attention_mask=mask)[0]
            parts.append((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))
        return Entries(tokens, embedded, self.back(torch.cat(parts))[order.argsort()])
