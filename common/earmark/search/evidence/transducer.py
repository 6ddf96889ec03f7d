"""Evidence from an RNN-T or a TDT, summed over the alignments in the few frames around each candidate."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from earmark.search.correction.draft import Draft
from earmark.search.evidence.decoder import DecoderEvidence, Question, Tokenize
from earmark.search.kernels import kernel

CONTEXT = 4  # earlier tokens that the prediction network is given; it makes little use of more
SLACK = 3  # frames by which the token after an edit may come later than it did
MAX_WAIT = 50  # frames of a pause on either side of an edit that its tokens may use
# Of the joint's inputs and logits, by whether it is on a CPU. A GPU takes about 60 utterances of Parakeet in one call.
VALUES_AT_ONCE = {False: 2**28, True: 2**25}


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
        """One call of the prediction network, one of the joint and one copy to the host, unless memory forbids it."""
        frames = {draft: self.frames_of(draft) for draft in {question.draft for question in questions}}
        lattices = [self._lattice(question, frames[question.draft]) for question in questions]
        encoded = torch.cat(list(self.encoded))
        sizes = np.array([len(lattice.frames) * lattice.states for lattice in lattices])
        cells_at_once = VALUES_AT_ONCE[encoded.is_cpu] // (len(questions[0].draft.vocabulary) + encoded.shape[1])
        cuts = [0, *(np.flatnonzero(np.diff(np.cumsum(sizes) // cells_at_once)) + 1), len(lattices)]
        return np.concatenate([self._score(lattices[start:stop], encoded) for start, stop in pairwise(cuts)])

    def _lattice(self, question: Question, frames: Sequence[int]) -> _Lattice:
        """From the token before the replaced ones to the token after them, unless a long pause comes first."""
        draft, first, stop = question.draft, question.replaced.start, question.replaced.stop
        is_followed = stop < len(draft.tokens) and frames[stop] - frames[stop - 1] <= MAX_WAIT
        earliest = max(frames[first - 1] if first else 0, frames[first] - MAX_WAIT)
        latest = frames[stop] + SLACK if is_followed else frames[stop - 1] + MAX_WAIT
        utterance = range(self.row_starts[draft.row], self.row_starts[draft.row + 1])
        # A TDT leaves a token's frame by that token's duration, so its lattice writes the token before as well.
        begin = first - 1 if self.model.durations and first and earliest == frames[first - 1] else first
        earlier = (*draft.prompt, *draft.tokens[max(begin - CONTEXT, 0) : begin])
        return _Lattice(
            context=tuple(token for token in earlier if token != self.model.blank)[-CONTEXT:],
            tokens=(*draft.tokens[begin:first], *question.tokens, *draft.tokens[stop : stop + is_followed]),
            frames=utterance[min(earliest, len(utterance) - 1) : latest + 1],
            closed=not is_followed,
        )

    def _score(self, lattices: Sequence[_Lattice], encoded: torch.Tensor) -> np.ndarray:
        model, longest = self.model, max(len(each.context) + len(each.tokens) for each in lattices)
        padding = (model.blank,) * (longest + 1)  # which also leaves a closed lattice's last state
        labels = np.array([(*each.context, *each.tokens, *padding)[: longest + 1] for each in lattices])
        shapes = [
            (each.frames.start, len(each.frames), len(each.context), each.states, each.closed) for each in lattices
        ]
        first_frames, lengths, first_states, states, closed = np.array(shapes).T.copy()

        cells = torch.from_numpy(list_cells(first_frames, lengths, first_states, states, labels)).to(encoded.device)
        frame, lattice, state, leaving = cells
        inputs = np.where(labels == model.blank, 0, labels)[:, :-1]  # not every network has an embedding for the blank
        predicted = model.predict(torch.from_numpy(inputs).to(encoded.device))
        logits = model.join(encoded[frame], predicted[lattice, state]).float()
        vocab = logits.shape[1] - len(model.durations)
        of_tokens = logits.gather(1, torch.stack([leaving, torch.full_like(leaving, model.blank)], 1))
        scores = [of_tokens - logits[:, :vocab].logsumexp(1, keepdim=True), logits[:, vocab:].log_softmax(1)]
        durations = np.array(model.durations, np.int64)
        return sum_lattices(torch.cat(scores, 1).cpu().numpy(), lengths, states, durations, closed)


@kernel
def list_cells(
    first_frames: np.ndarray, lengths: np.ndarray, first_states: np.ndarray, states: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """(4, cells): for each frame and state of each lattice in turn, those three and the token that leaves the state."""
    cells, count = np.empty((4, (lengths * states).sum()), np.int64), 0
    for lattice in range(len(labels)):
        for frame in range(first_frames[lattice], first_frames[lattice] + lengths[lattice]):
            for state in range(first_states[lattice], first_states[lattice] + states[lattice]):
                cells[0, count], cells[1, count], cells[2, count] = frame, lattice, state
                cells[3, count] = labels[lattice, state]
                count += 1
    return cells


@kernel
def sum_lattices(
    cells: np.ndarray, lengths: np.ndarray, states: np.ndarray, durations: np.ndarray, closed: np.ndarray
) -> np.ndarray:
    """`sum_paths` of each lattice, from the scores of their cells in the order of `list_cells`."""
    sums, start = np.empty(len(lengths)), 0
    for i in range(len(sums)):
        stop = start + lengths[i] * states[i]
        sums[i] = sum_paths(cells[start:stop].reshape(lengths[i], states[i], cells.shape[1]), durations, closed[i] > 0)
        start = stop
    return sums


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
