"""The baseline of Kwok and Yip 2025 (arXiv 2509.09196): a trie of each phrase's own tokens, whose rewards are kept."""

from collections.abc import Iterable, Sequence

import torch

ROOT = 0


class TokenTrie:
    """`parent`, `token` and `is_complete` are indexed by node. A hypothesis is at the root, or within a phrase."""

    def __init__(self, entries: Iterable[Sequence[int]]) -> None:
        self.children: dict[tuple[int, int], int] = {}  # by parent and token
        complete = []
        for entry in entries:
            node = ROOT
            for token in entry:
                node = self.children.setdefault((node, token), len(self.children) + 1)
            complete.append(node)
        self.parent, self.token = torch.tensor([(ROOT, 0), *self.children]).T
        self.is_complete = torch.zeros(len(self.token), dtype=torch.bool)
        self.is_complete[complete] = True

    def move_to(self, device: torch.device) -> None:
        self.parent, self.token, self.is_complete = (
            table.to(device) for table in (self.parent, self.token, self.is_complete)
        )

    def step(self, node: int, token: int) -> int:
        """A token that leaves a phrase may begin another."""
        return self.children.get((node, token)) or self.children.get((ROOT, token), ROOT)

    def shares(self, nodes: torch.Tensor, vocab_size: int, of_node: torch.Tensor | float = 1.0) -> torch.Tensor:
        """The share of the reward that each token earns: (hypotheses,) -> (hypotheses, vocab).

        `of_node` is the share for reaching each node, (hypotheses, nodes).
        """
        earned = ((self.parent == ROOT) | (self.parent == nodes[:, None])) * of_node
        earned[:, ROOT] = 0
        return greatest(earned, self.token, vocab_size)


def greatest(shares: torch.Tensor, places: torch.Tensor, count: int) -> torch.Tensor:
    """Of the (hypotheses, nodes) shares that go to each of `count` places, or 0 where none does."""
    return shares.new_zeros(len(shares), count).scatter_reduce_(1, places.expand_as(shares), shares, "amax")
