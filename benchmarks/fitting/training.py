"""Fits one of the judge's screens or networks to a table of candidates."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit
from torch.nn import functional

from earmark.search.correction.judge import RIGHT, Network

STEPS, BATCH, LEARNING_RATE = 1500, 1024, 0.01
# More of these never makes an edit likelier to be right (-1), or never less likely (+1).
MONOTONE = {
    **dict.fromkeys(["root_loss", "distance", "letter_distance", "rival_lead", "replaces_listed", "best_other"], -1),
    **dict.fromkeys(["share", "drafted_elsewhere", "heard_elsewhere", "found_elsewhere", "agreement", "list_rate"], 1),
}
MONOTONE_PENALTY = 3.0


class Table(NamedTuple):
    """A row for each candidate."""

    features: Mapping[str, np.ndarray]
    outcomes: np.ndarray
    weights: np.ndarray

    def where(self, rows: np.ndarray) -> "Table":
        return Table(
            {name: values[rows] for name, values in self.features.items()}, self.outcomes[rows], self.weights[rows]
        )

    def standardized(self, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The (rows, features) inputs with mean 0 and variance 1, and the matrix that makes them so.

        The first name must be "constant", which carries the means.
        """
        inputs = np.array([self.features[name] for name in names], np.float32).T
        scales = np.r_[1, inputs.std(0)[1:].clip(0.1)]
        matrix = np.diag(1 / scales)
        matrix[0, 1:] = -inputs.mean(0, np.float64)[1:] / scales[1:]
        return (inputs @ matrix).astype(np.float32), matrix


def fit_screen(table: Table, names: Sequence[str]) -> dict[str, float]:
    """Logistic regression."""
    (inputs, matrix), is_right, weights = table.standardized(names), table.outcomes == RIGHT, table.weights

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        logits = inputs @ point
        total = weights @ (np.logaddexp(0, logits) - logits * is_right)
        return total / weights.sum(), (weights * (expit(logits) - is_right)) @ inputs / weights.sum()

    best = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return dict(zip(names, (matrix @ best).round(3).tolist(), strict=True))


@torch.enable_grad()
def fit_network(
    table: Table, names: Sequence[str], hidden: int, decay: float, earlier: np.ndarray | None = None, seed: int = 0
) -> Network:
    """By cross-entropy, so that its chances are calibrated. Its logits are added to the `earlier` ones, if any."""
    torch.manual_seed(seed)
    standardized, matrix = table.standardized(names)
    inputs, outcomes = torch.from_numpy(standardized), torch.from_numpy(table.outcomes).long()
    offsets = torch.zeros(len(inputs), 3) if earlier is None else torch.from_numpy(earlier).float()
    inner = (torch.randn(len(names), hidden) / len(names) ** 0.5).requires_grad_()
    outer = torch.zeros(hidden + len(names), 3, requires_grad=True)
    signs = torch.tensor([MONOTONE.get(name, 0) for name in names])
    optimizer = torch.optim.Adam([inner, outer])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=STEPS)
    draws = torch.multinomial(torch.from_numpy(table.weights), STEPS * BATCH, replacement=True).view(STEPS, BATCH)
    for rows in draws:
        states = torch.tanh(inputs[rows] @ inner)
        logits = offsets[rows] + torch.cat([states, inputs[rows]], 1) @ outer
        for_right = outer[:, RIGHT] - (outer.sum(1) - outer[:, RIGHT]) / 2
        slopes = ((1 - states**2) * for_right[:hidden]) @ inner.T + for_right[hidden:]  # (rows, features)
        loss = functional.cross_entropy(logits, outcomes[rows])
        loss = loss + MONOTONE_PENALTY * functional.relu(-signs * slopes).square().sum(1).mean()
        loss = loss + decay * (
            inner[1:].square().sum() + outer[:hidden].square().sum() + outer[hidden + 1 :].square().sum() / 10
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    of_states, of_inputs = np.split(outer.detach().numpy(), [hidden])
    return Network(list(names), matrix @ inner.detach().numpy(), np.vstack([of_states, matrix @ of_inputs]))
