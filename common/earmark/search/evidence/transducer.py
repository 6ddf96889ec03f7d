"""Evidence from an RNN-T or a TDT, summed over the alignments in the few frames around each candidate."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from earmark.search.correction.draft import Draft
from earmark.search.evidence.decoder import DecoderEvidence, Question, Tokenize
from earmark.search.kernels import kernel

CONTEXT = 4  # earlier tokens that the prediction network is given; it makes little use of more
SLACK = 3  # frames by which the token after an edit may come later than it did
MAX_WAIT = 50  # frames of a pause on either side of an edit that its tokens may use
CELLS_AT_ONCE = 16_384  # each has a logit for every token, so this bounds the memory


class Transducer(NamedTuple):
    """A model's prediction network and joint."""

    predict: Callable[[torch.Tensor], torch.Tensor]  # (batch, tokens) -> (batch, tokens + 1, hidden), before each
    join: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]  # two of (cells, hidden) -> (cells, logits)
    blank: int
    durations: Sequence[int] = ()  # of a TDT model, whose last logits they are


class _Lattice(NamedTuple):
    """The ways to write some tokens within some frames."""

    context: tuple[int, ...]
    tokens: tuple[int, ...]
    frames: range  # among those of all the utterances
    closed: bool  # whether nothing else may be written in them

    @property
    def states(self) -> int:
        return len(self.tokens) + self.closed


class TransducerEvidence(DecoderEvidence):
    """`encoded` has each utterance's (frames, hidden), ready for the joint. `frames_of` times a draft's tokens."""

    kinds = ("decoder", "transducer")

    def __init__(
        self,
        model: Transducer,
        encoded: Sequence[torch.Tensor],
        frames_of: Callable[[Draft], Sequence[int]],
        tokenize: Tokenize | None = None,
    ) -> None:
        super().__init__(tokenize)
        self.model, self.encoded, self.frames_of = model, encoded, frames_of
        self.row_starts = np.cumsum([0, *map(len, encoded)]).tolist()

    @torch.no_grad()
    def log_likelihoods(self, questions: Sequence[Question]) -> np.ndarray:
        frames = {draft: self.frames_of(draft) for draft in {question.draft for question in questions}}
        lattices = [self._lattice(question, frames[question.draft]) for question in questions]
        sizes = [len(lattice.frames) * lattice.states for lattice in lattices]
        cells = np.split(self._score_cells(lattices), np.cumsum(sizes)[:-1])
        durations = np.array(self.model.durations, np.int64)
        return np.array(
            [
                sum_paths(own.reshape(len(lattice.frames), lattice.states, -1), durations, lattice.closed)
                for lattice, own in zip(lattices, cells, strict=True)
            ]
        )

    def _lattice(self, question: Question, frames: Sequence[int]) -> _Lattice:
        """From the token before the replaced ones to the token after them, unless a long pause comes first."""
        draft, first, stop = question.draft, question.replaced.start, question.replaced.stop
        is_followed = stop < len(draft.tokens) and frames[stop] - frames[stop - 1] <= MAX_WAIT
        earliest = max(frames[first - 1] if first else 0, frames[first] - MAX_WAIT)
        latest = frames[stop] + SLACK if is_followed else frames[stop - 1] + MAX_WAIT
        utterance = range(self.row_starts[draft.row], self.row_starts[draft.row + 1])
        return _Lattice(
            context=tuple(draft.tokens[max(first - CONTEXT, 0) : first]),
            tokens=(*question.tokens, draft.tokens[stop]) if is_followed else question.tokens,
            frames=utterance[min(earliest, len(utterance) - 1) : latest + 1],
            closed=not is_followed,
        )

    def _score_cells(self, lattices: Sequence[_Lattice]) -> np.ndarray:
        """For each frame and state of each lattice in turn, the scores that `sum_paths` takes."""
        model, encoded = self.model, torch.cat(list(self.encoded))
        labels = pad_sequence([torch.tensor(each.context + each.tokens) for each in lattices], batch_first=True)
        predicted = model.predict(labels.to(encoded.device))
        cells = []  # rows of (frame, lattice, state, the token that leaves the state)
        for number, lattice in enumerate(lattices):
            frame, state = np.divmod(np.arange(len(lattice.frames) * lattice.states), lattice.states)
            leaving = np.array([*lattice.tokens, model.blank])[state]
            columns = [lattice.frames.start + frame, np.full_like(frame, number), len(lattice.context) + state, leaving]
            cells.append(np.stack(columns, 1))
        scores = []
        for part in torch.from_numpy(np.concatenate(cells)).to(encoded.device).split(CELLS_AT_ONCE):
            frames, numbers, states, tokens = part.T
            logits = model.join(encoded[frames], predicted[numbers, states]).float()
            vocab = logits.shape[1] - len(model.durations)
            of_tokens, of_durations = logits[:, :vocab].log_softmax(-1), logits[:, vocab:].log_softmax(-1)
            scores.append(
                torch.cat([of_tokens.gather(1, tokens[:, None]), of_tokens[:, [model.blank]], of_durations], 1)
            )
        return torch.cat(scores).cpu().numpy()


@kernel
def sum_paths(cells: np.ndarray, durations: np.ndarray, closed: bool) -> float:
    """The forward algorithm. A cell of (frames, states) holds the next token's, the blank's and the durations' scores.

    A closed path ends past the last frame in the last state, and an open one as it leaves the last state.
    """
    frames, states, _ = cells.shape
    reached = np.full((frames + 1, states + 1), -1e9)
    reached[0, 0] = 0
    for t in range(frames):
        for u in range(states):
            token, blank = reached[t, u] + cells[t, u, 0], reached[t, u] + cells[t, u, 1]
            if not len(durations):
                reached[t, u + 1] = np.logaddexp(reached[t, u + 1], token)
                reached[t + 1, u] = np.logaddexp(reached[t + 1, u], blank)
            for i in range(len(durations)):
                later, chance = min(t + durations[i], frames), cells[t, u, 2 + i]
                reached[later, u + 1] = np.logaddexp(reached[later, u + 1], token + chance)
                later = min(t + max(durations[i], 1), frames)  # a blank always moves on
                reached[later, u] = np.logaddexp(reached[later, u], blank + chance)
    if closed:
        return reached[frames, states - 1]
    best = reached[:, states].max()
    return best + np.log(np.exp(reached[:, states] - best).sum())


@kernel
def emission_frames(margins: np.ndarray) -> np.ndarray:
    """When each token is written, by its (frames, tokens) logit over the blank's. Some searches keep no times."""
    frames, tokens = margins.shape
    best, wrote = np.full((frames, tokens + 1), -np.inf), np.zeros((frames, tokens + 1), np.bool_)
    best[0, 0] = 0
    for t in range(frames):
        for u in range(tokens + 1):
            if t:
                best[t, u] = best[t - 1, u] - (np.logaddexp(0, margins[t - 1, u]) if u < tokens else 0)
            writing = best[t, u - 1] - np.logaddexp(0, -margins[t, u - 1]) if u else -np.inf
            if writing > best[t, u]:
                best[t, u], wrote[t, u] = writing, True
    found, t = np.zeros(tokens, np.int64), frames - 1
    for u in range(tokens, 0, -1):
        while not wrote[t, u]:
            t -= 1
        found[u - 1] = t
    return found
