"""Frames as a CTC model with 1,024 pieces would give them, eight times subsampled as Parakeet's are.

They are simulated from wav2vec2's letters, and so have its confusions: each piece of its transcript gets a frame, in
which every piece is as likely as its letters are there.
"""

from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from benchmarks.caching import CACHE, keyed, stamps
from benchmarks.data import Utterance, utterances
from benchmarks.outputs import ctc_model
from benchmarks.stock import train_sentencepiece
from benchmarks.systems.ctc import greedy_draft
from earmark.search.evidence.lattice import spelling_costs
from earmark.search.evidence.posteriors import PIVOT
from earmark.search.lexicon.trie import pack
from earmark.search.lexicon.vocabulary import Vocabulary

PIECES, STRIDE = 1024, 4  # of wav2vec2's frames
MAX_COST, OTHER_BOUNDARY, BESIDE = 30.0, 6.0, 8.0  # nats: at most, for a wrong word start, and in the next frame


class PieceModel:
    def __init__(self, data: Path) -> None:
        self.folder = keyed(CACHE / "pieces", stamps([data / "train.jsonl"]))
        self.tokenizer = train_sentencepiece((each.text for each in utterances(data, "train")), self.folder, PIECES)
        self.names = [self.tokenizer.id_to_piece(number) for number in range(PIECES)]
        self.vocabulary, self.blank = Vocabulary.of([*self.names, "<blank>"]), PIECES

    @cached_property
    def _letters(self) -> tuple[np.ndarray, np.ndarray]:
        return pack([*(name.removeprefix("▁").encode() for name in self.names), b""])

    def log_probs(self, utterance: Utterance) -> torch.Tensor:
        """(frames, vocab)"""
        draft = greedy_draft(ctc_model().log_probs(utterance))
        posteriors, opens = (
            draft.evidence[0].posteriors(draft),
            np.array([name[0] == "▁" for name in self.names] + [False]),
        )
        spans = posteriors.spans[[letter != " " for letter in draft.text]]
        ends, starts = [0, *spans[:, 1]], [*spans[:, 0], len(posteriors.path)]
        pieces = self.tokenizer.encode(draft.text)
        deficits = np.full((len(posteriors.path) // STRIDE + 2 * len(pieces) + 1, PIECES + 1), MAX_COST, np.float32)
        deficits[:, self.blank], letter, frame = 0, 0, -1
        for piece, before in zip(pieces, [None, *pieces], strict=False):
            stop = letter + len(self.names[piece].removeprefix("▁"))
            window = np.full(PIECES + 1, ends[letter]), np.full(PIECES + 1, starts[stop])
            costs = spelling_costs(posteriors.frames, *self._letters, *window, 2 * MAX_COST)
            own = (np.maximum(costs - costs[piece], 0) * np.sqrt(PIVOT)) ** (2 / 3) + OTHER_BOUNDARY * (
                opens != opens[piece]
            )
            own = np.minimum(own + (np.arange(PIECES + 1) != piece) / 2, MAX_COST)
            frame, letter = max(frame + 1 + (piece == before), starts[letter] // STRIDE), stop
            deficits[frame], deficits[frame + 1, :-1] = own, np.minimum(own[:-1] + BESIDE, MAX_COST)
        return torch.from_numpy(-deficits[: max(frame + 2, len(posteriors.path) // STRIDE)]).log_softmax(-1)
