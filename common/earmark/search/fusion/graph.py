"""The context graph: start, step, finalize. These are batched tensor operations that never read a value back.

A hypothesis is advanced part of a phrase's reward while it spells the phrase, and refunds that exactly if it
leaves. Each completed phrase shrinks all later rewards, and one that follows itself shrinks them faster. Their sum
is therefore bounded at any strength, and a loop cannot earn without end.
"""

import copy
from collections.abc import Sequence

import torch

from earmark.options import Options
from earmark.search.biaser import Biaser
from earmark.search.fusion.state import LAST_LEVEL, NO_PHRASE, last_phrase_of, level_of, node_of, pack_state, paid_at_of
from earmark.search.fusion.tables import Tables, compile_tables, concatenate
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.vocabulary import Vocabulary

# Rewards shrink by DECAY ** level. On dev-other, a slower decay let Whisper repeat a phrase at strength 3.
DECAY, LEVELS_FOR_NEW, LEVELS_FOR_REPEAT = 0.85, 1, 5


class ContextGraph:
    """The rewards of one list for each utterance."""

    def __init__(self, indexes: Sequence[Index], vocabulary: Vocabulary, options: Options) -> None:
        self.strength, self.refund = options.strength, options.refund
        compiled = {index: compile_tables(index, vocabulary, options.reward) for index in indexes}
        self.tables, roots = concatenate([each.tables for each in compiled.values()])
        root_of = dict(zip(compiled, roots, strict=True))
        self.roots = torch.tensor([root_of[index] for index in indexes])
        self.hops = max(each.hops for each in compiled.values())
        self.slots = torch.arange(max(each.max_degree for each in compiled.values()))
        folds = vocabulary.folds
        self.of_token = torch.from_numpy(folds.of_token)
        self.opens = torch.from_numpy(folds.opens)  # whether each token starts with a boundary
        self.spellings = torch.arange(len(folds.edges))  # one more than there are, to take the padding
        self.scales = torch.tensor([DECAY**level for level in range(LAST_LEVEL)] + [0.0]) * self.strength

    @classmethod
    def of(cls, biasers: Sequence[Biaser]) -> "ContextGraph":
        return cls([biaser.index for biaser in biasers], biasers[0].vocabulary, biasers[0].options)

    def to(self, device: torch.device | str) -> "ContextGraph":
        if self.roots.device == torch.device(device):
            return self
        moved = copy.copy(self)
        vars(moved).update({name: value.to(device) for name, value in vars(self).items() if torch.is_tensor(value)})
        moved.tables = Tables(*(table.to(device) for table in self.tables))
        return moved

    def start(self, hypotheses: int) -> torch.Tensor:
        """The first states of a batch in which each utterance's hypotheses lie next to each other."""
        return self.roots[:, None].expand(-1, hypotheses // len(self.roots)).flatten()

    def arcs(self, states: torch.Tensor) -> torch.Tensor:
        """The arc that each token would take: (hypotheses,) -> (hypotheses, vocab)."""
        tables, chain = self.tables, [node_of(states)]
        while len(chain) < self.hops:
            chain.append(tables.fallback[chain[-1]].long())
        arcs = tables.dense[chain[0], None] + self.spellings
        for nodes in reversed(chain):
            own, spellings = self._own(nodes)
            arcs.scatter_(1, spellings, own)
        return arcs.gather(1, self.of_token.expand(len(arcs), -1))

    def scores(self, states: torch.Tensor, arcs: torch.Tensor) -> torch.Tensor:
        """What each token would earn, (hypotheses, vocab)."""
        tables, nodes = self.tables, node_of(states)[:, None]
        values = tables.value.take(arcs)
        if not self.refund:
            stays = (arcs >= tables.first[nodes]) & (arcs < tables.first[nodes] + tables.degree[nodes])
            return (values - stays * tables.advance[nodes]).clamp_(min=0) * self.strength
        values = torch.addcmul(values, tables.closing_reward[nodes], self.opens[: arcs.shape[1]])
        return values.mul_(self.scales[level_of(states)][:, None]).sub_(self._advanced(states)[:, None])

    def step(self, states: torch.Tensor, arcs: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        """The states after tokens and their arcs. The three broadcast."""
        tables, level, last_phrase = self.tables, level_of(states), last_phrase_of(states)
        by_boundary = torch.where(self.opens[tokens] > 0, tables.closing_phrase[node_of(states)], NO_PHRASE)
        completed = torch.where(tables.phrase[arcs] != NO_PHRASE, tables.phrase[arcs], by_boundary).long()
        is_paid = completed != NO_PHRASE
        decay = torch.where(completed == last_phrase, LEVELS_FOR_REPEAT, LEVELS_FOR_NEW)
        return pack_state(
            node=tables.target[arcs],
            paid_at=level,
            level=(level + is_paid * decay).clamp(max=LAST_LEVEL),
            last_phrase=torch.where(is_paid, completed, last_phrase),
        )

    def finalize(self, states: torch.Tensor) -> torch.Tensor:
        """What ending here would earn: a complete phrase is kept and an unfinished one is refunded."""
        kept = self.tables.closing_reward[node_of(states)] * self.scales[level_of(states)]
        return (kept - self._advanced(states)) * self.refund

    def _own(self, nodes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each node's own arcs and their spellings, padded with a spelling that no token has."""
        own = (self.tables.first[nodes, None] + self.slots).clamp_(max=len(self.tables.spelling) - 1)
        padding = self.slots >= self.tables.degree[nodes, None]
        return own, self.tables.spelling[own].long().masked_fill_(padding, len(self.spellings) - 1)

    def _advanced(self, states: torch.Tensor) -> torch.Tensor:
        return self.tables.advance[node_of(states)] * self.scales[paid_at_of(states)]
