"""Rewards for beam search, as batched tensor operations that never read a value back from the device.

A hypothesis is advanced part of a phrase's reward while it spells the phrase, and refunds that exactly if it
leaves. Each completed phrase shrinks all later rewards, and a repeated one shrinks them faster. Their sum is
therefore bounded at any strength, and a loop cannot earn without end.
"""

import copy
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from earmark.options import Options
from earmark.search import potentials
from earmark.search.automaton import find_arcs, link
from earmark.search.biaser import Biaser
from earmark.search.index import Index
from earmark.search.trie import NONE, ROOT
from earmark.search.vocabulary import Vocabulary

# Rewards shrink by DECAY ** level. On dev-other, a slower decay let Whisper repeat a phrase at strength 3.
DECAY, LEVELS_FOR_NEW, LEVELS_FOR_REPEAT, LAST_LEVEL = 0.85, 1, 5, 31
# A hypothesis's state is one int64, as NeMo requires. From the low bits up it holds the automaton's state, the
# level at which its advance was paid, the level from now on, and a hashed set of the phrases that were paid.
NODE_BITS, LEVEL_BITS, SET_BITS = 29, 5, 24
_PAID_AT, _LEVEL, _SET = NODE_BITS, NODE_BITS + LEVEL_BITS, NODE_BITS + 2 * LEVEL_BITS
SPENT = LAST_LEVEL << _PAID_AT | LAST_LEVEL << _LEVEL  # a state that earns nothing more


class _Tables(NamedTuple):
    """The automata of several lists, laid end to end."""

    # for each state
    fallback: torch.Tensor  # the root and the outside state fall back to themselves
    dense: torch.Tensor  # where the arcs start that it has when no own arc and no fallback's applies
    first: torch.Tensor
    degree: torch.Tensor
    advance: torch.Tensor
    closing_reward: torch.Tensor
    closing_mark: torch.Tensor  # the completed phrase's bit in the set, or 0
    # for each arc
    spelling: torch.Tensor
    target: torch.Tensor
    value: torch.Tensor  # the reward for a phrase that it completes, and the advance at its target
    mark: torch.Tensor


class _Automaton(NamedTuple):
    tables: _Tables
    hops: int  # the longest chain of fallbacks with own arcs
    max_degree: int


class Rewards:
    """The rewards of one list for each utterance."""

    def __init__(self, indexes: Sequence[Index], vocabulary: Vocabulary, options: Options, once: bool = False) -> None:
        """With `once`, a phrase that was paid before earns nothing."""
        self.strength, self.refund, self.once = options.strength, options.refund, once
        for index in indexes:
            if (vocabulary, options.reward) not in index.compiled:
                index.compiled[vocabulary, options.reward] = _compile(index, vocabulary, options.reward)
        automata = {index: index.compiled[vocabulary, options.reward] for index in indexes}
        self.tables, roots = _concatenate([automaton.tables for automaton in automata.values()])
        root_of = dict(zip(automata, roots, strict=True))
        self.start = torch.tensor([root_of[index] for index in indexes])
        self.hops = max(automaton.hops for automaton in automata.values())
        self.slots = torch.arange(max(automaton.max_degree for automaton in automata.values()))
        folds = vocabulary.folds
        self.of_token = torch.from_numpy(folds.of_token)
        self.opens = torch.from_numpy(folds.opens)  # whether each token starts with a boundary
        self.spellings = torch.arange(len(folds.edges))  # one more than there are, to take the padding
        self.scales = torch.tensor([DECAY**level for level in range(LAST_LEVEL)] + [0.0]) * self.strength

    def to(self, device: torch.device | str) -> "Rewards":
        if self.start.device == torch.device(device):
            return self
        moved = copy.copy(self)
        vars(moved).update({name: value.to(device) for name, value in vars(self).items() if torch.is_tensor(value)})
        moved.tables = _Tables(*(table.to(device) for table in self.tables))
        return moved

    def starts(self, hypotheses: int) -> torch.Tensor:
        """The first states of a batch in which each utterance's hypotheses lie next to each other."""
        return self.start[:, None].expand(-1, hypotheses // len(self.start)).flatten()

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
            own = (arcs >= tables.first[nodes]) & (arcs < tables.first[nodes] + tables.degree[nodes])
            return (values - own * tables.advance[nodes]).clamp_(min=0) * self.strength
        values = torch.addcmul(values, self._closing(states)[:, None], self.opens[: arcs.shape[1]])
        return values.mul_(self._scale(states, _LEVEL)[:, None]).sub_(self._advanced(states)[:, None])

    def final(self, states: torch.Tensor) -> torch.Tensor:
        """What ending here would earn: a complete phrase is kept and an unfinished one is refunded."""
        kept = self._closing(states) * self._scale(states, _LEVEL)
        return (kept - self._advanced(states)) * self.refund

    def follow(self, states: torch.Tensor, arcs: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        """The states after tokens and their arcs. The three broadcast."""
        tables, level, paid = self.tables, _field(states, _LEVEL), states >> _SET
        mark = tables.mark[arcs] | tables.closing_mark[node_of(states)] * self.opens[tokens].int()
        raised = level + (mark != 0) * torch.where(mark & paid != 0, LEVELS_FOR_REPEAT, LEVELS_FOR_NEW)
        return tables.target[arcs] | level << _PAID_AT | raised.clamp(max=LAST_LEVEL) << _LEVEL | (paid | mark) << _SET

    def own_arcs(self, states: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        """The arcs by which (hypotheses, some) tokens stay in the phrase that each state has begun, or NONE.

        It is for the look-ahead gate's many states, most with few arcs. Unlike a step, it reads sizes from the device.
        """
        first, degree = self.tables.first[node_of(states)], self.tables.degree[node_of(states)].long()
        rows = torch.repeat_interleave(degree)
        own = torch.arange(len(rows), device=rows.device) + (first + degree - degree.cumsum(0))[rows]
        found, picks = (self.tables.spelling[own, None] == self.of_token[tokens][rows]).nonzero().T
        return torch.full_like(tokens, NONE).index_put_((rows[found], picks), own[found])

    def is_complete(self, states: torch.Tensor) -> torch.Tensor:
        """Whether a boundary would now complete a phrase."""
        return self.tables.closing_reward[node_of(states)] > 0

    def is_within(self, states: torch.Tensor) -> torch.Tensor:
        return self.tables.advance[node_of(states)] > 0

    def _own(self, nodes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each node's own arcs and their spellings, padded with a spelling that no token has."""
        own = (self.tables.first[nodes, None] + self.slots).clamp_(max=len(self.tables.spelling) - 1)
        padding = self.slots >= self.tables.degree[nodes, None]
        return own, self.tables.spelling[own].long().masked_fill_(padding, len(self.spellings) - 1)

    def _closing(self, states: torch.Tensor) -> torch.Tensor:
        reward, mark = self.tables.closing_reward[node_of(states)], self.tables.closing_mark[node_of(states)]
        return reward * (mark & states >> _SET == 0) if self.once else reward

    def _scale(self, states: torch.Tensor, position: int) -> torch.Tensor:
        return self.scales[_field(states, position)]

    def _advanced(self, states: torch.Tensor) -> torch.Tensor:
        return self.tables.advance[node_of(states)] * self._scale(states, _PAID_AT)


def rewards_of(biasers: Sequence[Biaser]) -> Rewards:
    """Where the verifier follows, it is left the repeats and any strength above 1, as it cannot add words."""
    options = biasers[0].options
    if options.verify:
        options = replace(options, strength=min(options.strength, 1))
    return Rewards([biaser.index for biaser in biasers], biasers[0].vocabulary, options, once=options.verify)


def node_of(states: torch.Tensor) -> torch.Tensor:
    return states & (2**NODE_BITS - 1)


def _field(states: torch.Tensor, position: int) -> torch.Tensor:
    return states >> position & (2**LEVEL_BITS - 1)


def _compile(index: Index, vocabulary: Vocabulary, kind: str) -> _Automaton:
    trie, folds = index.trie, vocabulary.folds
    links, outside = link(trie), len(trie.label)
    arcs = find_arcs(trie, links, folds)
    reward, advance = potentials.flat(index, links, arcs) if kind == "flat" else potentials.by_rarity(index, links)

    ends = np.flatnonzero(trie.key != NONE)
    marks = np.zeros(outside + 1, np.int32)  # a phrase that earns nothing does not shrink the others' rewards
    hashes = [zlib.crc32(index.keys[form].encode(errors="replace")) for form in trie.key[ends].tolist()]
    marks[ends] = (reward[ends] > 0) << np.array(hashes, np.int64) % SET_BITS

    fallback = links.fallback.copy()
    fallback[ROOT] = ROOT
    last, hops = fallback, 1
    while ((last != ROOT) & (last != outside)).any():
        last, hops = fallback[last], hops + 1
    degree = np.diff(arcs.first)
    tables = (
        *(fallback, (last == outside) * (len(folds.edges) - 1), arcs.first[:-1], degree),
        *(advance, reward[links.closing], marks[links.closing]),
        *(arcs.spelling, arcs.target, reward[arcs.completed] + advance[arcs.target], marks[arcs.completed]),
    )
    return _Automaton(_Tables(*map(torch.from_numpy, tables)), hops, int(degree.max(initial=1)))


def _concatenate(parts: Sequence[_Tables]) -> tuple[_Tables, list[int]]:
    """The joined tables, and the root of each part."""
    if len(parts) == 1:
        return parts[0], [ROOT]
    moved, roots, states, arcs = [], [], 0, 0
    for part in parts:
        to_states = {"fallback": part.fallback + states, "target": part.target + states}
        moved.append(part._replace(dense=part.dense + arcs, first=part.first + arcs, **to_states))
        roots.append(states)
        states, arcs = states + len(part.fallback), arcs + len(part.target)
    return _Tables(*map(torch.cat, zip(*moved, strict=True))), roots
