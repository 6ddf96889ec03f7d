"""A hypothesis's state in the context graph. It is one int64, as NeMo requires."""

from typing import Any

import torch

NODE_BITS, LEVEL_BITS, PHRASE_BITS = 29, 5, 24
LAST_LEVEL = 2**LEVEL_BITS - 1
NO_PHRASE, MAX_PHRASE = 0, 2**PHRASE_BITS - 1
_PAID_AT, _LEVEL, _LAST_PHRASE = NODE_BITS, NODE_BITS + LEVEL_BITS, NODE_BITS + 2 * LEVEL_BITS


def pack_state(node: Any, paid_at: Any, level: Any, last_phrase: Any) -> Any:
    """Of integers, or of tensors that broadcast."""
    return node | paid_at << _PAID_AT | level << _LEVEL | last_phrase << _LAST_PHRASE


def node_of(states: torch.Tensor) -> torch.Tensor:
    """The automaton's state."""
    return states & (2**NODE_BITS - 1)


def paid_at_of(states: torch.Tensor) -> torch.Tensor:
    """The level at which the advance on an unfinished phrase was paid, and so must be refunded."""
    return (states >> _PAID_AT) & LAST_LEVEL


def level_of(states: torch.Tensor) -> torch.Tensor:
    """How far the rewards have decayed."""
    return (states >> _LEVEL) & LAST_LEVEL


def last_phrase_of(states: torch.Tensor) -> torch.Tensor:
    """The number of the phrase that was paid last. No two phrases of a list share one."""
    return states >> _LAST_PHRASE


SPENT = pack_state(node=0, paid_at=LAST_LEVEL, level=LAST_LEVEL, last_phrase=NO_PHRASE)  # it earns nothing more
