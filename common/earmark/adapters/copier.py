"""Where the published layers of context attention start: the last picks the entry that is being spoken, and copies it.

From random weights, ten hours of speech teach them only the words that those hours hold. A regression of the
decoder's states on its tokens carries over to any word. The paper does not say how its layers start.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from earmark.adapters.context_attention import ContextAttention
from earmark.adapters.fitting import moments, solve
from earmark.adapters.phrase_encoder import PhraseEncoder
from earmark.adapters.warm_up import Standard, imitate, last_of

# In nats, fitted on dev-other: what an entry scores for holding the next token and the latest one, and the dummy.
NEXT_SCORE, LATEST_SCORE, DUMMY_SCORE = 10.0, 3.5, 9.5
# Also in nats: how much more attention the entry's next token gets, and how far copying raises a token's logit.
ATTENTION, RAISED = 5.0, 3.0
LAST_LAYER_WEIGHT = 30.0  # in fitting the dummy, which in the other layers only has to win
RIDGE, RIDGE_UNCENTERED = 0.03, 0.003  # of the mean square


class Sample(NamedTuple):
    """Of the frozen decoder on right texts."""

    states: torch.Tensor  # (positions, layers, size): the inputs of context attention
    latest: torch.Tensor  # (positions,) tokens
    following: torch.Tensor


class Detectors(NamedTuple):
    """(size, size) maps. A standardized token times one, times a state, is about 1 for the right token and else 0."""

    following: torch.Tensor
    latest: torch.Tensor


@torch.no_grad()
def start_as_copier(
    encoder: PhraseEncoder,
    layers: Sequence[ContextAttention],
    dummy: torch.Tensor,
    embeddings: torch.Tensor,
    final_norm: nn.LayerNorm,
    sample: Sample,
    steps: int,
) -> None:
    """`embeddings` are also the output layer, which follows `final_norm`."""
    states = sample.states[:, -1]
    detectors = _fit_detectors(sample, embeddings)
    _teach_summaries(encoder, embeddings, detectors, states, steps)
    weights = states.new_tensor([1] * (len(layers) - 1) + [LAST_LAYER_WEIGHT]).repeat(len(states))
    dummy.copy_(DUMMY_SCORE * _constant(sample.states.flatten(0, 1), weights / weights.sum()))
    _copy_next_token(layers[-1].attention, embeddings, detectors, final_norm.weight / states.std(1).mean())


def _fit_detectors(sample: Sample, embeddings: torch.Tensor) -> Detectors:
    """By linear discriminant analysis, in which the mean state of a token is linear in its embedding."""
    states, standard = sample.states[:, -1], Standard(embeddings)
    weights = torch.bincount(sample.following)[sample.following] ** -0.5  # or the commonest tokens would be all
    weights /= weights.sum()
    tokens = [_unit(standard(embeddings[each])) for each in (sample.following, sample.latest)]
    both, mean, one = torch.cat(tokens, 1), weights @ states, _constant(states, weights)
    both, centered = both - weights @ both, states - mean
    traces = solve(moments(both, both, weights), moments(both, centered, weights), RIDGE)
    maps = solve(moments(centered, centered, weights), traces.T, RIDGE).T
    maps = maps - (maps @ mean)[:, None] * one  # so that the mean state scores 0
    pairs = zip(tokens, maps.chunk(2), strict=True)
    return Detectors(*(each / ((right @ each) * states).sum(1).mean() for right, each in pairs))


def _teach_summaries(
    encoder: PhraseEncoder, embeddings: torch.Tensor, detectors: Detectors, states: torch.Tensor, steps: int
) -> None:
    """An error is weighed by what it does to the scores of typical states."""
    variances, axes = torch.linalg.eigh(states.T @ states / len(states))
    to_scores = axes * (variances + RIDGE_UNCENTERED * variances.mean()).sqrt() * len(variances) ** 0.5 / 4

    def scores(tokens: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        tokens = _unit(tokens)
        first, every = tokens[:, 0], tokens.sum(1)
        following = first + (every - first) / (lengths[:, None] - 1).clamp(min=1)
        latest = every - last_of(tokens, lengths)
        return (NEXT_SCORE * following @ detectors.following + LATEST_SCORE * latest @ detectors.latest) @ to_scores

    readout, to_summary = imitate(encoder, embeddings, scores, len(variances), steps), torch.linalg.inv(to_scores).T
    encoder.back.bias.copy_(to_summary @ readout(encoder.back.bias))
    encoder.back.weight.copy_(to_summary @ readout.weight @ encoder.back.weight)


def _copy_next_token(
    attention: nn.MultiheadAttention, embeddings: torch.Tensor, detectors: Detectors, gain: torch.Tensor
) -> None:
    """`gain` is about what the last norm multiplies a state by."""
    standard, size = Standard(embeddings), len(gain)
    query = ATTENTION * (detectors.following - detectors.latest) * attention.head_dim**0.5 * attention.num_heads
    key, key_bias = torch.eye(size).to(gain) / standard.spread, -standard.mean / standard.spread
    attention.in_proj_weight.copy_(torch.cat([query, key, key]))
    attention.in_proj_bias.copy_(torch.cat([torch.zeros_like(key_bias), key_bias, key_bias]))
    whitening = torch.linalg.inv(standard(embeddings).T.cov())  # raises a token, and not all that are like it
    attention.out_proj.weight.copy_(RAISED * whitening / (gain[:, None] * standard.spread * size))


def _unit(tokens: torch.Tensor) -> torch.Tensor:
    """Common tokens have long embeddings, with which they would outscore the rest."""
    return functional.normalize(tokens, dim=-1) * tokens.shape[-1] ** 0.5


def _constant(states: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The vector whose product with every state is nearest to 1. The scores of equation 4 have no other bias."""
    return solve(moments(states, states, weights), weights @ states, RIDGE_UNCENTERED)
