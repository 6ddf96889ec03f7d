"""A list's automaton and its rewards, as the flat tensors that the context graph steps through."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from earmark.errors import EarmarkError
from earmark.search.fusion import potentials
from earmark.search.fusion.automaton import find_arcs, link
from earmark.search.fusion.payable import payable
from earmark.search.fusion.state import MAX_PHRASE, NO_PHRASE
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.trie import ROOT
from earmark.search.lexicon.vocabulary import Vocabulary


class Tables(NamedTuple):
    """Of one list, or of several laid end to end."""

    # for each state
    fallback: torch.Tensor  # the root and the outside state fall back to themselves
    dense: torch.Tensor  # where the arcs start that it has when no own arc and no fallback's applies
    first: torch.Tensor
    degree: torch.Tensor
    advance: torch.Tensor
    closing_reward: torch.Tensor
    closing_phrase: torch.Tensor  # the number of the phrase that a boundary would complete, or NO_PHRASE
    # for each arc
    spelling: torch.Tensor
    target: torch.Tensor
    value: torch.Tensor  # the reward for a phrase that it completes, and the advance at its target
    phrase: torch.Tensor


class Compiled(NamedTuple):
    tables: Tables
    hops: int  # the longest chain of fallbacks with own arcs
    max_degree: int


def compile_tables(index: Index, vocabulary: Vocabulary, reward_kind: str) -> Compiled:
    """They are kept with the index."""
    index = index.complete
    if (vocabulary, reward_kind) not in index.compiled:
        index.compiled[vocabulary, reward_kind] = _compile(index, vocabulary, reward_kind)
    return index.compiled[vocabulary, reward_kind]


def concatenate(parts: Sequence[Tables]) -> tuple[Tables, list[int]]:
    """The joined tables, and the root of each part."""
    if len(parts) == 1:
        return parts[0], [ROOT]
    moved, roots, states, arcs = [], [], 0, 0
    for part in parts:
        to_states = {"fallback": part.fallback + states, "target": part.target + states}
        moved.append(part._replace(dense=part.dense + arcs, first=part.first + arcs, **to_states))
        roots.append(states)
        states, arcs = states + len(part.fallback), arcs + len(part.target)
    return Tables(*map(torch.cat, zip(*moved, strict=True))), roots


def _compile(index: Index, vocabulary: Vocabulary, reward_kind: str) -> Compiled:
    parts = None if reward_kind == "flat" else payable(index)
    trie, folds = parts.trie if parts else index.layers[0].trie, vocabulary.folds
    links, outside = link(trie), len(trie.label)
    arcs = find_arcs(trie, links, folds)
    reward, advance = potentials.by_rarity(index, parts, links) if parts else potentials.flat(trie, links, arcs)

    paid = np.flatnonzero(reward > 0)  # a phrase that earns nothing does not shrink the others' rewards
    if len(paid) > MAX_PHRASE:
        raise EarmarkError(f"shallow fusion takes {MAX_PHRASE:,} spoken forms, and the list has {len(paid):,}")
    phrases = np.full(outside + 1, NO_PHRASE, np.int32)
    phrases[paid] = np.arange(1, len(paid) + 1)

    fallback = links.fallback.copy()
    fallback[ROOT] = ROOT
    chain_end, hops = fallback, 1
    while ((chain_end != ROOT) & (chain_end != outside)).any():
        chain_end, hops = fallback[chain_end], hops + 1
    degree = np.diff(arcs.first)
    arrays = {
        "fallback": fallback,
        "dense": np.where(chain_end == outside, len(folds.edges) - 1, 0),
        "first": arcs.first[:-1],
        "degree": degree,
        "advance": advance,
        "closing_reward": reward[links.closing],
        "closing_phrase": phrases[links.closing],
        "spelling": arcs.spelling,
        "target": arcs.target,
        "value": reward[arcs.completed] + advance[arcs.target],
        "phrase": phrases[arcs.completed],
    }
    tables = Tables(**{name: torch.from_numpy(array) for name, array in arrays.items()})
    return Compiled(tables, hops, int(degree.max(initial=1)))
