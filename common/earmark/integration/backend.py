"""What `earmark.load` needs of a model: drafts, each with its evidence."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from earmark.errors import EarmarkError
from earmark.integration.attachment import Attachment
from earmark.integration.pieces import Piece, Recording
from earmark.phrases import PhraseList
from earmark.search.biaser import Biaser
from earmark.search.correction.draft import Draft
from earmark.search.shortlist import shortlist

GPU_BATCH = 16  # pieces, by default


class Backend(ABC):
    sample_rate = 16000
    window = 30.0  # the seconds that it hears at a time; most models were trained on 20 to 40
    piece = 30.0  # the seconds to which longer audio is cut
    batch_size = 1  # unless the user gives one
    is_sequential = False  # whether a recording's next piece depends on the draft of the last
    may_overlap = False  # whether one batch's drafts may be corrected, in another thread, while the next is drafted
    blank: int | None = None
    encoder: Any = None  # a module whose output does not depend on the list, and so may be reused

    def __init__(self, tokens: Sequence[str], attachment: Attachment) -> None:
        self.tokens, self.attachment = tokens, attachment

    @abstractmethod
    def draft(self, samples: np.ndarray, phrases: PhraseList) -> Draft: ...

    def draft_batch(self, pieces: Sequence[Piece]) -> list[tuple[Piece, Draft]]:
        """The part of each piece that was transcribed, and its draft."""
        return [(piece, self.draft(piece.samples, piece.phrases)) for piece in pieces]

    def pieces(self, recording: Recording) -> Iterator[Piece]:
        return recording.pieces(self.window, self.piece)

    def cast(self, dtype: Any) -> None:
        """Compute in a torch dtype from now on."""
        raise EarmarkError("this back end computes only in its own precision: leave out dtype")

    def shortlist(self, samples: np.ndarray, phrases: PhraseList) -> list[int]:
        """The numbers of the phrases that may be spoken."""
        attachment = self.attachment
        with attachment.call([]):
            draft = self.draft(samples, PhraseList())
            return shortlist(draft, Biaser(phrases, attachment.vocabulary, attachment.options))


class BatchingBackend(Backend):
    """For a model that takes several pieces at once."""

    @abstractmethod
    def draft_batch(self, pieces: Sequence[Piece]) -> list[tuple[Piece, Draft]]: ...

    def draft(self, samples: np.ndarray, phrases: PhraseList) -> Draft:
        return self.draft_batch([Piece(0.0, samples, phrases, Recording([], self.sample_rate))])[0][1]
