"""What a model supplies to the pipeline: what each candidate costs it. The kinds are CTC, attention and transducer."""

from collections.abc import Sequence
from typing import Protocol

from earmark.search.correction.candidates import Candidates
from earmark.search.correction.draft import Draft
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.vocabulary import Vocabulary


class Evidence(Protocol):
    """One part of a model, with its outputs for a batch. A draft's `row` says which utterance it is of."""

    is_costly: bool  # whether asking runs the model again, so that only the likeliest candidates are asked about

    def covers(self, draft: Draft) -> bool:
        """Whether it can answer for a draft."""

    def hears_speech(self, row: int, vocabulary: Vocabulary) -> bool:
        """Decoders write words even on silence, and those must not be made into phrases."""

    def propose(self, draft: Draft, index: Index, boldness: float, breadth: float) -> Candidates:
        """Where a phrase might be. A `breadth` above 1 looks further than pays when transcribing."""

    def measure(self, batch: Sequence[Candidates], breadth: float) -> None:
        """Prune the unlikely candidates, and add what the others cost to their features, for all drafts at once."""


def is_speech(evidence: Sequence[Evidence], row: int, vocabulary: Vocabulary) -> bool:
    """Unless any part of the model can tell that it is not."""
    return all(each.hears_speech(row, vocabulary) for each in evidence)


def choose_evidence(draft: Draft) -> Evidence | None:
    """A CTC head where the draft fits its frames: it finds more than a decoder does, and for less work."""
    cheapest_first = sorted(draft.evidence, key=lambda evidence: evidence.is_costly)
    return next((evidence for evidence in cheapest_first if evidence.covers(draft)), None)
