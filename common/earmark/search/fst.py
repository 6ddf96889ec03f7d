"""A list's rewards as a weighted acceptor over a model's tokens, in OpenFst's text format and for k2.

A path's cost is minus the context graph's rewards, without their decay, which depends on what was said before.
Label 0 is the blank, and has no arcs. The other tokens follow in the model's order.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from earmark.errors import EarmarkError
from earmark.options import Options
from earmark.phrases import PhraseList, Phrases
from earmark.search.biaser import Biaser
from earmark.search.fusion.graph import ContextGraph
from earmark.search.fusion.state import node_of
from earmark.search.lexicon.vocabulary import Vocabulary

MAX_ARCS = 50_000_000  # k2 has no failure arcs, so every state has an arc for every token
STATES_AT_ONCE = 256


def symbols(tokens: Sequence[str], blank: int | None) -> list[str]:
    """The symbol table's lines. A name has no whitespace, and none is given twice."""
    names: dict[str, None] = {"<eps>": None}
    for number in _labelled(tokens, blank):
        name = (
            "<space>"
            if tokens[number] == " "
            else "".join(c if c.strip() else f"<U+{ord(c):04X}>" for c in tokens[number])
        )
        names[name if name and name not in names else f"{name}#{number}"] = None
    return [f"{name} {label}" for label, name in enumerate(names)]


def acceptor(phrases: Phrases, tokens: Sequence[str], blank: int | None, **options: Any) -> Iterator[str]:
    """The lines of the acceptor, whose start is state 0."""
    biaser = Biaser(PhraseList.of(phrases), Vocabulary.of(tokens), Options().updated(options))
    graph, labelled = ContextGraph.of([biaser]), torch.tensor(_labelled(tokens, blank))
    every_state = torch.arange(len(graph.tables.fallback))
    arc_count = len(every_state) * len(labelled)
    if arc_count > MAX_ARCS:
        raise EarmarkError(f"the acceptor would have {arc_count:,} arcs, and the limit is {MAX_ARCS:,}")

    def lines() -> Iterator[str]:
        for states in every_state.split(STATES_AT_ONCE):
            arcs = graph.arcs(states)
            costs = 0 - graph.scores(states, arcs)[:, labelled]  # unlike a negation, this gives no "-0"
            targets = node_of(graph.step(states[:, None], arcs[:, labelled], labelled))
            for state, own_targets, own_costs in zip(states.tolist(), targets.tolist(), costs.tolist(), strict=True):
                for label, (target, cost) in enumerate(zip(own_targets, own_costs, strict=True), 1):
                    yield f"{state} {target} {label} {cost:.6g}"
        for state, cost in enumerate((0 - graph.finalize(every_state)).tolist()):
            yield f"{state} {cost:.6g}"

    return lines()


def to_k2(phrases: Phrases, tokens: Sequence[str], blank: int | None, **options: Any) -> Any:
    """The acceptor as an arc-sorted `k2.Fsa`, whose scores are the rewards."""
    import k2

    fsa = k2.Fsa.from_openfst("\n".join(acceptor(phrases, tokens, blank, **options)), acceptor=True)
    fsa.symbols = k2.SymbolTable.from_str("\n".join(symbols(tokens, blank)))
    return k2.arc_sort(fsa)


def _labelled(tokens: Sequence[str], blank: int | None) -> list[int]:
    return [number for number in range(len(tokens)) if number != blank]
