"""The judge: linear screens that rule most candidates out, and two small networks that weigh the rest.

The first network sees a candidate by itself, and the second adds what the rest of the recording says. Both tell three
outcomes apart: the edit is right, it breaks a right word, or the draft is wrong there and so is the edit.
`python -m benchmarks.fitting` writes all the weights to `judge.json`.
"""

import json
import math
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

RIGHT, BREAKS, FUTILE = range(3)  # the outcomes
# What a wrong edit costs, where a right one gains 1. Chosen for 20 words fixed to each one broken on the dev talks.
COST_OF_BREAKING, COST_OF_FUTILE = 3.0, 0.35
NATS_PER_STRENGTH = 5.0  # for each e-fold of `strength`

Features = Mapping[str, np.ndarray]


class Network(NamedTuple):
    """One hidden layer beside a linear path, from named features to a logit for each outcome."""

    names: list[str]
    inner: np.ndarray  # (features, hidden)
    outer: np.ndarray  # (hidden + features, outcomes)

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Network":
        return cls(stored["names"], np.array(stored["inner"]), np.array(stored["outer"]))

    def __call__(self, features: Features, rows: np.ndarray) -> np.ndarray:
        """(rows, outcomes). A feature that this kind of evidence lacks is 0."""
        lacking = np.zeros(len(features["constant"]))
        inputs = np.array([features.get(name, lacking) for name in self.names]).T[rows]
        return np.hstack([np.tanh(inputs @ self.inner), inputs]) @ self.outer


class Judge(NamedTuple):
    screens: dict[str, dict[str, float]]  # "ctc" once its frames are measured, and "decoder" before it is asked
    alone: Network
    in_recording: Network  # its logits are added to those of `alone`

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Judge":
        return cls(stored["screens"], Network.of(stored["alone"]), Network.of(stored["in_recording"]))


@cache
def fitted() -> Judge:
    return Judge.of(json.loads(files(__package__).joinpath("judge.json").read_text()))


def prospects(features: Features, screen: Mapping[str, float]) -> np.ndarray:
    """About the log-odds that each candidate is right. The favor of a user's weight is a prior, and not fitted."""
    return np.array([*screen.values()]) @ np.array([features[name] for name in screen], float) + features["favor"]


def boldness(strength: float) -> float:
    """The nats that the `strength` option adds to every gain."""
    return NATS_PER_STRENGTH * math.log(strength)


def chances(logits: np.ndarray) -> np.ndarray:
    """That each candidate is right."""
    return np.exp(logits[:, RIGHT] - np.logaddexp.reduce(logits, axis=1))


def gains(logits: np.ndarray) -> np.ndarray:
    """ln of what each edit is expected to gain over what it is expected to cost."""
    costs = np.logaddexp(logits[:, BREAKS] + math.log(COST_OF_BREAKING), logits[:, FUTILE] + math.log(COST_OF_FUTILE))
    return logits[:, RIGHT] - costs
