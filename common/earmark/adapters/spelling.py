"""How much the tokens that a model favors are spelled like the start of each entry, for earmark's variants.

To the model, "ladies" and the "lad" of "laddies" are two unrelated tokens. So an entry's own first token may be
unlikely just when the entry is spoken.
"""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from earmark.adapters.phrase_encoder import PADDING
from earmark.adapters.token_features import SCALE

LETTERS = 10  # that are compared, of a token and of an entry
FAVORED = 8  # tokens
MARK, END, SYMBOLS = 27, 32, 33  # a space is 0, a to z are 1 to 26, and other scripts share those numbers
# For each feature, the weight that a token's log-probability starts with.
WEIGHTS = (1.0, 0.3)
SAME, DIFFERENT, SHIFTED = 0.7, -0.7, 0.3  # what a pair of letters starts with, in nats


class Spelling(nn.Module):
    """Learns what each letter scores for the entry's letter at its place, and for those before and after that."""

    letters: torch.Tensor  # (vocab, LETTERS)
    features = len(WEIGHTS)

    def __init__(self, written: Sequence[bytes]) -> None:
        super().__init__()
        symbols = bytes(byte % 32 if chr(byte).isalpha() or byte in b" " or byte > 127 else MARK for byte in range(256))
        rows = (each.translate(symbols)[:LETTERS].ljust(LETTERS, bytes([END])) for each in written)
        letters = torch.frombuffer(bytearray().join(rows), dtype=torch.uint8).view(-1, LETTERS)
        self.register_buffer("letters", letters.long(), persistent=False)
        same = torch.eye(SYMBOLS)
        pairs = torch.stack([SHIFTED * same, DIFFERENT + (SAME - DIFFERENT) * same, SHIFTED * same], 1)
        self.pairs = nn.Parameter(pairs[..., None].repeat(1, 1, 1, self.features))  # (symbols, 3, symbols, features)
        self.weights = nn.Parameter(torch.tensor(WEIGHTS))

    def of_entries(self, tokens: torch.Tensor) -> torch.Tensor:
        """(entries, longest) padded tokens -> (entries, LETTERS)"""
        letters = self.letters[tokens].masked_fill((tokens == PADDING)[..., None], END).flatten(1)
        return letters.gather(1, (letters == END).argsort(stable=True))[:, :LETTERS]

    def forward(self, logits: torch.Tensor, entries: torch.Tensor, tokens: torch.Tensor | None = None) -> torch.Tensor:
        """(positions, some) logits and the entries' letters -> (positions, entries, features)

        `tokens` are those of the logits, unless these have the whole vocabulary.
        """
        log_probs, favored = logits.log_softmax(-1).topk(FAVORED)
        letters = self.letters[favored if tokens is None else tokens[favored]].flatten(0, 1).T  # (LETTERS, favored)
        scores = self.pairs[letters] * (letters != END)[..., None, None, None]
        earlier, same, later = (functional.pad(each, (0,) * 6 + (1, 1)) for each in scores.unbind(2))
        by_place = earlier[2:] + same[1:-1] + later[:-2]  # (LETTERS, favored, symbols, features), by the entry's place
        table = by_place.transpose(1, 2).flatten(0, 1).flatten(1)
        rows = entries + SYMBOLS * torch.arange(LETTERS, device=entries.device)
        matches = functional.embedding_bag(rows, table, mode="sum").view(len(entries), *favored.shape, -1)
        return (matches + log_probs[..., None] * self.weights).logsumexp(2).transpose(0, 1) / SCALE
