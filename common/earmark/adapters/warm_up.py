"""Teaches a new phrase encoder, from no data, to hand on the embeddings of an entry's own tokens.

The paper starts from mBART-50 and trains on Common Voice. Ten hours have too few words to teach a random
encoder how any word is spelled, but are enough to adjust one that knows.
"""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional

from earmark.adapters.fitting import descend
from earmark.adapters.phrase_encoder import PADDING, PhraseEncoder

ENTRIES_PER_STEP, LEARNING_RATE = 128, 2e-3
LENGTHS = (1, 2, 2, 2, 3, 3, 4, 5)  # in tokens, about as rare words have them
POSITION_SCALE = 0.5  # beside inputs of scale 1. At mBART's 0.02, a first token looks like any other.

# From (entries, longest, size) standardized embeddings, with zeros for padding, and their lengths, to a target each.
Target = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


class Standard:
    """The mean and the spread of a model's (vocab, size) token embeddings."""

    def __init__(self, embeddings: torch.Tensor) -> None:
        self.mean = embeddings.mean(0)
        self.spread = (embeddings - self.mean).std()

    def __call__(self, embedded: torch.Tensor) -> torch.Tensor:
        return (embedded - self.mean) / self.spread


def last_of(tokens: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    """(entries, longest, size) -> (entries, size)"""
    return tokens[torch.arange(len(tokens)), lengths - 1]


def imitate(encoder: PhraseEncoder, embeddings: torch.Tensor, target: Target, size: int, steps: int) -> nn.Linear:
    """Train on random runs of tokens. Returns the map from a summary to its target, which has this `size`."""
    standard, readout = Standard(embeddings), nn.Linear(encoder.back.out_features, size).to(embeddings)
    nn.init.normal_(encoder.encoder.embed_positions.weight, std=POSITION_SCALE)
    for name in ("into.1.weight", "back.weight"):
        nn.init.orthogonal_(encoder.get_parameter(name))
    nn.init.zeros_(readout.weight)

    def loss() -> torch.Tensor:
        lengths = torch.tensor(LENGTHS)[torch.randint(len(LENGTHS), (ENTRIES_PER_STEP,))]
        entries = encoder([torch.randint(len(embeddings), (length,)).tolist() for length in lengths], embeddings)
        tokens = standard(entries.embedded) * (entries.tokens != PADDING)[..., None]
        return functional.mse_loss(readout(entries.summaries), target(tokens, lengths.to(tokens.device)))

    descend([*encoder.parameters(), *readout.parameters()], loss, steps, LEARNING_RATE)
    return readout
