"""The core's rewards as a transformers `LogitsProcessor`."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import LogitsProcessor

from earmark.errors import EarmarkError
from earmark.options import Options
from earmark.phrases import PhraseList, Phrases
from earmark.search.biaser import Biaser
from earmark.search.rewards import Rewards
from earmark.search.vocabulary import Vocabulary


def tokens_of(tokenizer: Any) -> list[str]:
    return [token or "<none>" for token in tokenizer.convert_ids_to_tokens(range(len(tokenizer)))]


class BiasingLogitsProcessor(LogitsProcessor):
    """For one `generate` call at a time, best with a beam. Other keyword arguments are `earmark.Options`."""

    def __init__(
        self, phrases: Phrases, tokenizer: Any, eos: int | Sequence[int] | None = None, **options: Any
    ) -> None:
        eos = tokenizer.eos_token_id if eos is None else eos
        if eos is None:
            raise EarmarkError("the tokenizer has no end token: pass its id as eos=")
        self.eos = [eos] if isinstance(eos, int) else list(eos)
        if not hasattr(tokenizer, "earmark_vocabulary"):  # listing 150,000 tokens takes longer than compiling a list
            tokenizer.earmark_vocabulary = Vocabulary.of(tokens_of(tokenizer))
        self.biaser = Biaser(PhraseList.of(phrases), tokenizer.earmark_vocabulary, Options().updated(options))
        self.rewards = Rewards([self.biaser.index], self.biaser.vocabulary, self.biaser.options)
        self._last: tuple[torch.Tensor, torch.Tensor, torch.Tensor] | None = None  # the ids, states and arcs

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        rewards = self.rewards = self.rewards.to(scores.device)
        states, size = rewards.starts(len(input_ids)), min(scores.shape[1], len(rewards.opens))
        if self._last and self._last[0].shape[1] == input_ids.shape[1] - 1:
            earlier_ids, earlier_states, earlier_arcs = self._last
            # A beam search reorders its rows. One that continues none of the last step's is a new prompt.
            continues, parents = (input_ids[:, None, :-1] == earlier_ids).all(-1).max(1)
            tokens = input_ids[:, -1].masked_fill(input_ids[:, -1] >= size, self.eos[0])
            states = torch.where(
                continues, rewards.follow(earlier_states[parents], earlier_arcs[parents, tokens], tokens), states
            )
        arcs = rewards.arcs(states)
        self._last = input_ids.clone(), states, arcs
        earned = rewards.final(states)[:, None].repeat(1, scores.shape[1])
        earned[:, :size] = rewards.scores(states, arcs)[:, :size]
        earned[:, self.eos] = rewards.final(states)[:, None]
        return scores + earned

    def respell(self, text: str) -> str:
        """The text with its recognized phrases as the user spelled them."""
        return self.biaser.respell(text).text
