"""What reads a list for BaLEEN. Each gives (lists, tokens, size) states, and which of them are padding."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModelForTextEncoding, AutoTokenizer

from earmark.errors import EarmarkError
from earmark.phrases.prompt import listing, too_long

MAX_TOKENS = 4096  # of a list, for a T5 encoder, whose time grows with their square
MAX_BYTES = 1_000_000  # for `Characters`, whose memory grows in step with them
CHARACTERS, PIECES = "characters", "pieces"  # as the names of text models
PADDING = 256  # after the bytes


class Pretrained:
    """A frozen T5 encoder, cut after one of its layers. It is no part of an adapter's weights."""

    def __init__(self, name: str, layer: int) -> None:
        if not 0 < layer <= AutoConfig.from_pretrained(name).num_layers:
            raise EarmarkError(f"{name} has no layer {layer}")
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForTextEncoding.from_pretrained(name, num_layers=layer).eval().requires_grad_(False)
        self.model.encoder.final_layer_norm, self.size = nn.Identity(), self.model.config.d_model

    @torch.no_grad()
    def __call__(self, lists: Sequence[Sequence[str]], device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
        inputs = self.tokenizer([*map(listing, lists)], padding=True, return_tensors="pt", split_special_tokens=True)
        if inputs.input_ids.shape[1] > MAX_TOKENS:
            raise too_long(inputs.input_ids.shape[1], MAX_TOKENS)
        inputs = inputs.to(device)
        return self.model.to(device)(**inputs).last_hidden_state, inputs.attention_mask == 0


class Characters(nn.Module):
    """Stands in for ByT5: convolutions over a list's bytes, without case. It learns with the adapter."""

    size, width = 128, 5

    def __init__(self, layers: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(PADDING + 1, self.size)
        self.layers = nn.ModuleList(nn.Conv1d(self.size, self.size, self.width, padding="same") for _ in range(layers))

    def forward(self, lists: Sequence[Sequence[str]], device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
        written = [f" {listing(phrases)},".casefold().encode() for phrases in lists]
        if (longest := max(map(len, written))) > MAX_BYTES:
            raise too_long(longest, MAX_BYTES)
        tokens = pad_sequence([torch.tensor(list(each)) for each in written], True, PADDING).to(device)
        states, is_real = self.embed(tokens).transpose(1, 2), (tokens != PADDING)[:, None]
        for layer in self.layers:
            states = states + functional.gelu(layer(states * is_real))
        return states.transpose(1, 2), tokens == PADDING


class Speller(NamedTuple):
    """How the recognizer itself writes a phrase."""

    pieces_of: Callable[[str], Sequence[int]]
    blank: int  # which comes after them all


class Pieces(nn.Module):
    """Embeds the recognizer's own pieces that a list has. It learns with the adapter."""

    blanks = 20  # that every list also has, so that a piece counts about as much alone as among a few

    def __init__(self, speller: Speller, size: int) -> None:
        super().__init__()
        self.speller, self.size, self.embed = speller, size, nn.Embedding(speller.blank + 1, size)
        nn.init.normal_(self.embed.weight, std=0.1)

    def forward(self, lists: Sequence[Sequence[str]], device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
        pieces_of, blank = self.speller
        rows = ([blank] * self.blanks + sorted(set[int]().union(*map(pieces_of, phrases))) for phrases in lists)
        tokens = pad_sequence([*map(torch.tensor, rows)], True, -1).to(device)
        return self.embed(tokens.clamp(min=0)), tokens < 0


def text_model(name: str, layer: int, size: int, speller: Speller | None) -> Pretrained | Characters | Pieces:
    if name == PIECES:
        assert speller
        return Pieces(speller, size)
    return Characters(layer) if name == CHARACTERS else Pretrained(name, layer)
