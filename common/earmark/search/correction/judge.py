"""Weighs candidates. A candidate's gain is its reward less its cost, in nats.

The reward says how likely the phrase is, and how unlikely the words that it replaces. The cost says how much worse
the phrase fits the audio.
"""

from collections.abc import Mapping

import numpy as np

from earmark.search.correction.candidates import Candidates
from earmark.search.correction.weights import COSTS, Weights

TIE = 1e-3  # the least gain of a phrase that the model wrote itself


def weigh(candidates: Candidates, weights: Weights, strength: float) -> None:
    """Give each open candidate its gain."""
    candidates.gain = np.where(candidates.is_open, gains(candidates.features, weights, strength), candidates.gain)


def gains(features: Mapping[str, np.ndarray], weights: Weights, strength: float) -> np.ndarray:
    """A feature that has not been measured counts as 0. `strength` multiplies a reward that is positive."""
    reward, cost = np.zeros((2, len(features["constant"])))
    for name, values in features.items():
        total = cost if name in COSTS else reward
        total += getattr(weights, name) * values
    gain = reward + (strength - 1) * np.maximum(reward, 0) - cost
    return np.where(features["unchanged"], np.maximum(gain, TIE), gain)
