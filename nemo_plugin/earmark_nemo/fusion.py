"""The core's context graph as one of the fusion models that NeMo's batched beam searches take."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from nemo.collections.asr.modules.transformer import BeamSearchSequenceGeneratorWithFusionModels
from nemo.collections.asr.parts.utils.batched_beam_decoding_utils import BlankLMScoreMode, PruningMode

from earmark.search.biaser import Biaser
from earmark.search.fusion.graph import ContextGraph
from earmark.search.fusion.state import SPENT


class RewardFusion:
    """One list for each utterance of a batch, whose hypotheses lie next to each other."""

    def __init__(self, graph: ContextGraph, vocab_size: int) -> None:
        self.graph, self.vocab_size, self.tokens = graph, vocab_size, torch.arange(vocab_size)

    @staticmethod
    def compatible_with_cuda_graphs() -> bool:
        return False  # a graph would keep the first call's list

    def to(self, device: torch.device) -> "RewardFusion":
        self.graph, self.tokens = self.graph.to(device), self.tokens.to(device)
        return self

    def get_init_states(self, batch_size: int, bos: bool = True) -> torch.Tensor:
        return self.graph.start(batch_size)

    def advance(self, states: torch.Tensor, eos_id: int | None = None) -> tuple[torch.Tensor, torch.Tensor]:
        """The reward of each next token and the state after it, both (hypotheses, vocab)."""
        arcs = self.graph.arcs(states)[:, : self.vocab_size]
        scores = self.graph.scores(states, arcs)
        following = self.graph.step(states[:, None], arcs, self.tokens)
        if eos_id is not None:  # NeMo goes on scoring a hypothesis that ended at once
            scores[:, eos_id], following[:, eos_id] = self.get_final(states), SPENT
        return scores, following

    def get_final(self, states: torch.Tensor) -> torch.Tensor:
        return self.graph.finalize(states)


def steer_transducer(search: Any, biasers: Sequence[Biaser]) -> Any:
    """A copy of a `malsd_batch` search, with the rewards in it."""
    search = copy.copy(search)
    computer = search.decoding_computer = copy.copy(search.decoding_computer)
    if not computer.fusion_models:  # the other modes would scale the blank as if the rewards were a language model
        computer.pruning_mode, computer.blank_lm_score_mode = PruningMode.LATE, BlankLMScoreMode.NO_SCORE
    _add(computer, RewardFusion(ContextGraph.of(biasers), len(biasers[0].vocabulary) - 1))
    computer.cuda_graphs_mode = None
    return search


def steer_attention(search: Any, biasers: Sequence[Biaser]) -> Any:
    """A copy of Canary's beam search, with the rewards in it."""
    search = copy.copy(search)
    generator = search.beam_search = copy.copy(search.beam_search)
    generator.__class__ = BeamSearchSequenceGeneratorWithFusionModels
    _add(generator, RewardFusion(ContextGraph.of(biasers), len(biasers[0].vocabulary)))
    return search


def _add(search: Any, fusion: RewardFusion) -> None:
    others = getattr(search, "fusion_models", None) or []
    search.fusion_models_alpha = [*(search.fusion_models_alpha if others else []), 1.0]
    search.fusion_models = [*others, fusion]
