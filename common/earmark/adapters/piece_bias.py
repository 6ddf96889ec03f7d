"""Where BaLEEN starts on `Pieces`: its last offset raises the logits of the pieces that spell the list.

The paper has 144,000 utterances. A few thousand teach a random hypernetwork their own lists, and not how any word
is spelled. But the last layer's offset goes straight into the CTC head, so what it does to each logit is known.
"""

from collections import Counter

import torch
from torch import nn
from torch.nn import functional

from earmark.adapters.baleen import Baleen, Bottleneck
from earmark.adapters.fitting import descend, moments, solve
from earmark.adapters.text_models import Pieces

# Chosen on the corpus's dev articles. A list of USUAL pieces raises each by about RAISED nats, and a longer one less.
RAISED, USUAL = 3.0, 8
BLANK_WEIGHT = 0.5  # how much it matters that the blank's logit stays, where all the pieces together have 1
RIDGE, LEARNING_RATE = 1e-4, 5e-3


@torch.no_grad()
def start_as_piece_bias(module: Baleen, head: torch.Tensor, spoken: Counter[int], steps: int) -> None:
    """`head` is the (vocab, size) output layer, with the blank last. `spoken` counts the pieces of some texts."""
    bottleneck, last = module.bottleneck, module.maps[-1]
    assert isinstance(last, nn.Linear)
    size = min(last.weight.shape)
    offsets = _raising(head[:, :size].float(), spoken) * RAISED * (Pieces.blanks + USUAL)
    spread = offsets.std()
    _fit_tokens(bottleneck, functional.pad(offsets / spread, (0, last.in_features - size)), steps)
    _pass_on_the_mean(bottleneck)
    last.weight.copy_(torch.eye(*last.weight.shape) * spread)
    last.bias.copy_(-last.weight @ bottleneck([[]]).mean((0, 1)))
    module.scales[-1] = 1


def _raising(head: torch.Tensor, spoken: Counter[int]) -> torch.Tensor:
    """For each piece, the offset that raises its logit by 1 and disturbs the others least, above all common ones."""
    weights = head.new_tensor([1 + spoken[piece] for piece in range(len(head))]).sqrt()
    weights /= weights.sum()
    weights[-1] = BLANK_WEIGHT
    offsets = solve(moments(head, head, weights), head.T, RIDGE).T
    offsets /= (offsets * head).sum(1, keepdim=True)
    offsets[-1] = 0
    return offsets


def _fit_tokens(bottleneck: Bottleneck, targets: torch.Tensor, steps: int) -> None:
    """So that the paper's C has, for each piece, its row of the (vocab, size) targets."""
    pieces = bottleneck.text
    assert isinstance(pieces, Pieces)
    learning = [*pieces.parameters(), *bottleneck.project.parameters()]
    descend(
        learning, lambda: functional.mse_loss(bottleneck.project(pieces.embed.weight), targets), steps, LEARNING_RATE
    )


def _pass_on_the_mean(bottleneck: Bottleneck) -> None:
    """Every latent attends evenly, and the layer after that starts as the identity."""
    cross, own = bottleneck.cross, bottleneck.own
    queries, _, values = cross.in_proj_weight.chunk(3)
    for weight in (queries, own.self_attn.out_proj.weight, own.linear2.weight):
        nn.init.zeros_(weight)
    for weight in (values, cross.out_proj.weight):
        nn.init.eye_(weight)
