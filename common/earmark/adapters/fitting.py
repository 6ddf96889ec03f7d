"""The two ways in which a new adapter's starting weights are fitted: by ridge regression, and by a short descent."""

from collections.abc import Callable, Iterable

import torch
from tqdm import trange


def moments(first: torch.Tensor, second: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The weighted sum of the outer products of their rows."""
    return first.T @ (second * weights[:, None])


def solve(squares: torch.Tensor, right: torch.Tensor, ridge: float) -> torch.Tensor:
    """`ridge` is a share of the mean square."""
    return torch.linalg.solve(squares + ridge * squares.diag().mean() * torch.eye(len(squares)).to(squares), right)


@torch.enable_grad()
def descend(parameters: Iterable[torch.Tensor], loss: Callable[[], torch.Tensor], steps: int, rate: float) -> None:
    optimizer = torch.optim.Adam(parameters, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=steps, pct_start=0.1)
    for _ in trange(steps, desc="warm-up", disable=None):
        loss().backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
