"""The core's rewards as one of the fusion models that NeMo's batched beam searches take."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from nemo.collections.asr.modules.transformer import BeamSearchSequenceGeneratorWithFusionModels
from nemo.collections.asr.parts.utils.batched_beam_decoding_utils import BlankLMScoreMode, PruningMode

from earmark.search.biaser import Biaser
from earmark.search.rewards import SPENT, Rewards, rewards_of


class RewardFusion:
    """One list for each utterance of a batch, whose hypotheses lie next to each other."""

    def __init__(self, rewards: Rewards, vocab_size: int) -> None:
        self.rewards, self.vocab_size, self.tokens = rewards, vocab_size, torch.arange(vocab_size)

    @staticmethod
    def compatible_with_cuda_graphs() -> bool:
        return False  # a graph would keep the first call's list

    def to(self, device: torch.device) -> "RewardFusion":
        self.rewards, self.tokens = self.rewards.to(device), self.tokens.to(device)
        return self

    def get_init_states(self, batch_size: int, bos: bool = True) -> torch.Tensor:
        return self.rewards.starts(batch_size)

    def advance(self, states: torch.Tensor, eos_id: int | None = None) -> tuple[torch.Tensor, torch.Tensor]:
        """The reward of each next token and the state after it, both (hypotheses, vocab)."""
        arcs = self.rewards.arcs(states)[:, : self.vocab_size]
        scores = self.rewards.scores(states, arcs)
        following = self.rewards.follow(states[:, None], arcs, self.tokens)
        if eos_id is not None:  # NeMo goes on scoring a hypothesis that ended at once
            scores[:, eos_id], following[:, eos_id] = self.get_final(states), SPENT
        return scores, following

    def get_final(self, states: torch.Tensor) -> torch.Tensor:
        return self.rewards.final(states)


def steer_transducer(search: Any, biasers: Sequence[Biaser]) -> Any:
    """A copy of a `malsd_batch` search, with the rewards in it."""
    search = copy.copy(search)
    computer = search.decoding_computer = copy.copy(search.decoding_computer)
    if not computer.fusion_models:  # the other modes would scale the blank as if the rewards were a language model
        computer.pruning_mode, computer.blank_lm_score_mode = PruningMode.LATE, BlankLMScoreMode.NO_SCORE
    _add(computer, RewardFusion(rewards_of(biasers), len(biasers[0].vocabulary) - 1))
    computer.cuda_graphs_mode = None
    return search


def steer_attention(search: Any, biasers: Sequence[Biaser]) -> Any:
    """A copy of Canary's beam search, with the rewards in it."""
    search = copy.copy(search)
    generator = search.beam_search = copy.copy(search.beam_search)
    generator.__class__ = BeamSearchSequenceGeneratorWithFusionModels
    _add(generator, RewardFusion(rewards_of(biasers), len(biasers[0].vocabulary)))
    return search


def _add(search: Any, fusion: RewardFusion) -> None:
    others = getattr(search, "fusion_models", None) or []
    search.fusion_models_alpha = [*(search.fusion_models_alpha if others else []), 1.0]
    search.fusion_models = [*others, fusion]
