"""What `earmark.load` needs of a model: drafts, each with its evidence."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from earmark.integration.attachment import Attachment
from earmark.integration.pieces import Piece, Recording
from earmark.phrases import PhraseList
from earmark.search.biaser import Biaser
from earmark.search.correction.draft import Draft
from earmark.search.shortlist import shortlist


class Backend(ABC):
    sample_rate = 16000
    window = 30.0  # the seconds that it hears at a time; most models were trained on 20 to 40
    piece = 30.0  # the seconds to which longer audio is cut
    blank: int | None = None
    encoder: Any = None  # a module whose output does not depend on the list, and so may be reused

    def __init__(self, tokens: Sequence[str], attachment: Attachment) -> None:
        self.tokens, self.attachment = tokens, attachment

    @abstractmethod
    def draft(self, samples: np.ndarray, phrases: PhraseList) -> Draft: ...

    def drafts(self, recording: Recording) -> Iterator[tuple[Piece, Draft]]:
        """A model that carries something from piece to piece does so here."""
        for piece in recording.pieces(self.window, self.piece):
            yield piece, self.draft(piece.samples, piece.phrases)

    def shortlist(self, samples: np.ndarray, phrases: PhraseList) -> list[int]:
        """The numbers of the phrases that may be spoken."""
        attachment = self.attachment
        with attachment.call([]):
            draft = self.draft(samples, PhraseList())
            return shortlist(draft, Biaser(phrases, attachment.vocabulary, attachment.options))
