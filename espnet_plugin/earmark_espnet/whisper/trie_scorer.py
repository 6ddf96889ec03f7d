"""The K-step paper's rewards for Whisper, which `reward=flat` with `refund=false` asks for."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from earmark.adapters.lookahead import gate
from earmark.adapters.token_trie import ROOT, TokenTrie
from earmark.phrases.spoken import casings
from earmark.search.biaser import Biaser
from earmark.search.fusion.potentials import FLAT_REWARD
from earmark.search.lexicon.index import Index
from earmark_espnet.scorer import ListScorer
from earmark_espnet.whisper.tokenizer import WhisperTokenizer


class TrieScorer(ListScorer):
    """Pays each token that begins or continues a phrase's own tokens. A state is the node before the latest token."""

    predict: Callable[[torch.Tensor], torch.Tensor] | None = None  # a look-ahead's logits, which then gate the rewards

    def __init__(self, biasers: Sequence[Biaser], tokenizer: WhisperTokenizer) -> None:
        self.options, self.vocab_size = biasers[0].options, len(tokenizer.token_list)
        self.tries = [_trie(biaser.index.complete, tokenizer) for biaser in biasers]

    def batch_score(self, ys: torch.Tensor, states: list[Any], xs: torch.Tensor) -> tuple[torch.Tensor, list[int]]:
        ahead, latest, beam = self.predict(ys) if self.predict else None, ys[:, -1].tolist(), len(ys) // len(self.tries)
        nodes = [
            ROOT if state is None else self.tries[row // beam].step(state, latest[row])  # the prompt earns nothing
            for row, state in enumerate(states)
        ]
        shares, options = [], self.options
        for utterance, trie in enumerate(self.tries):
            trie.move_to(ys.device)
            own = slice(utterance * beam, (utterance + 1) * beam)
            kept = 1.0 if ahead is None else gate(trie, ahead[own], options.lookahead_top, options.lookahead_fade)
            shares.append(trie.shares(ys.new_tensor(nodes[own]), self.vocab_size + self.dynamic_tokens, kept))
        return (FLAT_REWARD * options.strength * torch.cat(shares)).to(xs.dtype), nodes


def own_tokens(index: Index, tokenizer: WhisperTokenizer) -> list[tuple[int, ...]]:
    """Of each spoken form, as it is and with capitals, in an order that does not depend on the list's."""
    return [*map(tuple, tokenizer.texts2ids(sorted({text for form in index.forms for text in casings(form)})))]


def _trie(index: Index, tokenizer: WhisperTokenizer) -> TokenTrie:
    if tokenizer not in index.compiled:
        index.compiled[tokenizer] = TokenTrie(own_tokens(index, tokenizer))
    return index.compiled[tokenizer]
