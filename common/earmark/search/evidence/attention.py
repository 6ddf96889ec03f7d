"""Evidence from an attention decoder or a speech LLM, by teacher forcing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from earmark.search.correction.candidates import Candidates
from earmark.search.correction.draft import Draft, running_total
from earmark.search.evidence.decoder import DecoderEvidence, Question, Tokenize
from earmark.search.lexicon.vocabulary import Vocabulary

# The weight of the token after an edit, which is often only a choice of punctuation. Fitted on dev-other.
FOLLOWING = 0.5
SEQUENCES_AT_ONCE = 64  # each has a copy of its utterance's frames, so this bounds the memory


class Continuation(NamedTuple):
    """Tokens to score after a prefix, on the audio of one row of a batch."""

    row: int
    prefix: tuple[int, ...]
    tokens: tuple[int, ...]


TeacherForce = Callable[[Sequence[Continuation]], Sequence[torch.Tensor]]  # the log-probability of each token
# A decoder's training pass: from (batch,) rows, (batch, tokens) inputs and their lengths to (batch, tokens, vocab).
Forward = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]


class AttentionEvidence(DecoderEvidence):
    """`is_silent` is for a model that can tell whether a row has no speech."""

    def __init__(
        self,
        teacher_force: TeacherForce,
        eos: int,
        tokenize: Tokenize | None = None,
        is_silent: Callable[[int], bool] | None = None,
    ) -> None:
        super().__init__(tokenize)
        self.teacher_force, self.eos, self.is_silent = teacher_force, eos, is_silent

    def hears_speech(self, row: int, vocabulary: Vocabulary) -> bool:
        return not (self.is_silent and self.is_silent(row))

    def sources(self, candidates: Candidates) -> np.ndarray:
        """The first place with the same words. A decoder copies its own spelling, and is sure of the copy."""
        earliest, sources = dict[tuple[str, int, int], int](), np.arange(len(candidates))
        first, stop, form, ending = (
            each.tolist() for each in (candidates.first, candidates.stop, candidates.form, candidates.ending)
        )
        for row in np.argsort(first, kind="stable").tolist():
            sources[row] = earliest.setdefault(
                (candidates.draft.key(first[row], stop[row]), form[row], ending[row]), row
            )
        return sources

    @torch.no_grad()
    def doubts(self, drafts: Sequence[Draft]) -> list[np.ndarray]:
        """One pass over a draft tells them all."""
        scores = self.teacher_force([Continuation(each.row, tuple(each.prompt), tuple(each.tokens)) for each in drafts])
        doubts = []
        for draft, log_probs in zip(drafts, scores, strict=True):
            totals = running_total(log_probs.tolist())  # they end early at the model's last position
            doubts.append(
                totals.take(draft.reading.firsts, mode="clip") - totals.take(draft.reading.stops, mode="clip")
            )
        return doubts

    @torch.no_grad()
    def log_likelihoods(self, questions: Sequence[Question]) -> np.ndarray:
        """Of a question's tokens and the next one, which shows whether they end in the right place."""
        continuations = []
        for draft, replaced, tokens in questions:
            following = draft.tokens[replaced.stop] if replaced.stop < len(draft.tokens) else self.eos
            prefix = (*draft.prompt, *draft.tokens[: replaced.start])
            continuations.append(Continuation(draft.row, prefix, (*tokens, following)))
        scores = (log_probs.tolist() for log_probs in self.teacher_force(continuations))
        return np.array([sum(own[:-1]) + FOLLOWING * sum(own[-1:]) for own in scores])


def in_padded_batches(forward: Forward, device: torch.device) -> TeacherForce:
    """Teacher forcing for a decoder that has nothing better than its training pass."""

    def score(batch: Sequence[Continuation]) -> Sequence[torch.Tensor]:
        sequences = [torch.tensor(each.prefix + each.tokens) for each in batch]
        padded = pad_sequence(sequences, batch_first=True).to(device)
        inputs, targets = padded[:, :-1], padded[:, 1:]
        rows = torch.tensor([each.row for each in batch], device=device)
        starts = torch.tensor([len(each.prefix) - 1 for each in batch], device=device)
        lengths = torch.tensor([len(sequence) - 1 for sequence in sequences], device=device)
        positions = torch.arange(inputs.shape[1], device=device)
        scored = (positions >= starts[:, None]) & (positions < lengths[:, None])
        log_probs = forward(rows, inputs, lengths)[scored].float().log_softmax(-1)
        picked = log_probs.gather(1, targets[scored][:, None])[:, 0]
        return picked.cpu().split([len(each.tokens) for each in batch])

    def teacher_force(continuations: Sequence[Continuation]) -> Sequence[torch.Tensor]:
        starts = range(0, len(continuations), SEQUENCES_AT_ONCE)
        return [scores for start in starts for scores in score(continuations[start : start + SEQUENCES_AT_ONCE])]

    return teacher_force
