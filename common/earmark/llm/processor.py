"""Shallow fusion as a transformers `LogitsProcessor`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from transformers import LogitsProcessor

from earmark.errors import EarmarkError
from earmark.options import Options
from earmark.phrases import PhraseList, Phrases
from earmark.search.biaser import Biaser
from earmark.search.fusion.graph import ContextGraph
from earmark.search.lexicon.vocabulary import Vocabulary


def tokens_of(tokenizer: Any) -> list[str]:
    return [token or "<none>" for token in tokenizer.convert_ids_to_tokens(range(len(tokenizer)))]


class _Step(NamedTuple):
    input_ids: torch.Tensor
    states: torch.Tensor
    arcs: torch.Tensor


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
        self.graph = ContextGraph.of([self.biaser])
        self._last: _Step | None = None

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        graph = self.graph = self.graph.to(scores.device)
        states, size = graph.start(len(input_ids)), min(scores.shape[1], len(graph.opens))
        if (last := self._last) and last.input_ids.shape[1] == input_ids.shape[1] - 1:
            # A beam search reorders its rows. One that continues none of the last step's is a new prompt.
            continues, parents = (input_ids[:, None, :-1] == last.input_ids).all(-1).max(1)
            tokens = input_ids[:, -1].masked_fill(input_ids[:, -1] >= size, self.eos[0])
            stepped = graph.step(last.states[parents], last.arcs[parents, tokens], tokens)
            states = torch.where(continues, stepped, states)
        arcs, at_end = graph.arcs(states), graph.finalize(states)[:, None]
        self._last = _Step(input_ids.clone(), states, arcs)
        earned = at_end.repeat(1, scores.shape[1])
        earned[:, :size] = graph.scores(states, arcs)[:, :size]
        earned[:, self.eos] = at_end
        return scores + earned

    def respell(self, text: str) -> str:
        """The text with its recognized phrases as the user spelled them."""
        return self.biaser.respell(text)
