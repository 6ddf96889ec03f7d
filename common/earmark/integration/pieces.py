"""A recording as the stretches that a model can hear at once."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from earmark.errors import EarmarkError
from earmark.phrases import PhraseList, Phrases

HOP = 0.02  # seconds between the places that are tried for a cut
PAUSE = 0.3  # seconds over which loudness is averaged: longer than the closure of a stop, shorter than a breath
BLOCKS_AHEAD = 40  # a file's blocks last a second, so these are more than a window
SILENT = 1e-4  # no sample is louder: -80 dB, or three steps of 16-bit audio
LOUDEST = 32  # 30 dB over full scale, which float recorders can reach; beyond it are integers stored as floats


class Piece(NamedTuple):
    start: float  # seconds
    samples: np.ndarray
    phrases: PhraseList  # only for shallow fusion, a prompt or an adapter
    recording: "Recording"


class Recording:
    """Reads its blocks only as far as it must, so a long file never has to fit in memory."""

    carried: Any = None  # what a model takes from each piece to the next
    language: str | None = None  # a code, for a model that was loaded with none

    def __init__(
        self,
        blocks: Iterable[np.ndarray],
        rate: int,
        offset: float = 0.0,
        phrases: Phrases = None,
        shorten: Callable[[np.ndarray, PhraseList], PhraseList] | None = None,
        whole: Callable[[float], Iterable[np.ndarray]] | None = None,
    ) -> None:
        """`shorten` cuts the list down for the samples of one piece. If the blocks are a clip of longer audio, `whole`
        reads that from any second on.
        """
        self.blocks, self.rate, self.offset = iter(blocks), rate, offset
        self.phrases, self.shorten = PhraseList.of(phrases), shorten
        self.whole = whole
        self._pending, self._position = np.empty(0, np.float32), 0

    def read_ahead(self, readers: Executor) -> None:
        """From now on, other threads decode the next blocks while these are used."""
        blocks = self.blocks

        def read() -> list[np.ndarray]:
            return list(islice(blocks, BLOCKS_AHEAD))

        def follow(coming: Future[list[np.ndarray]]) -> Iterator[np.ndarray]:
            while len(arrived := coming.result()) == BLOCKS_AHEAD:
                coming = readers.submit(read)
                yield from arrived
            yield from arrived

        self.blocks = follow(readers.submit(read))

    def pieces(self, window: float, longest: float) -> Iterator[Piece]:
        """Audio within `window` seconds stays whole. Longer audio is cut to at most `longest`, each time at the
        quietest place of the later half.
        """
        limit = window
        self._skip_opening_silence()
        while len(ahead := self.ahead(limit + HOP)):
            cut = len(ahead)
            if cut > limit * self.rate:
                limit, cut = longest, self._quietest_place(ahead[: int(longest * self.rate)])
            yield from self._take(cut)

    def windows(self, seconds: float) -> Iterator[Piece]:
        """Cut wherever a window ends, for a model that tells how much of each it has transcribed."""
        self._skip_opening_silence()
        while length := len(self.ahead(seconds)):
            yield from self._take(length)

    def ahead(self, seconds: float) -> np.ndarray:
        """The samples that come next, which stay to come."""
        wanted, parts = int(seconds * self.rate), [self._pending]
        held = len(self._pending)
        while held < wanted and (block := next(self.blocks, None)) is not None:
            if not np.isfinite(peak := np.abs(block).max(initial=0)):
                raise EarmarkError("the audio has samples that are not numbers")
            if peak > LOUDEST:
                raise EarmarkError(f"the audio's samples reach {peak:.0f}: scale them to lie between -1 and 1")
            parts.append(block)
            held += len(block)
        self._pending = np.concatenate(parts) if len(parts) > 1 else self._pending
        return self._pending[:wanted]

    def nearby(self, count: int, seconds: float) -> Iterator[np.ndarray]:
        """Further windows of the same audio: those that come next or, for a clip, those from the one that it starts in.

        The clips of one file so share their windows.
        """
        blocks = self.whole(self.offset // seconds * seconds) if self.whole else [self.ahead(count * seconds)]
        return (piece.samples for piece in islice(Recording(blocks, self.rate).windows(seconds), count))

    def put_back(self, samples: np.ndarray) -> None:
        """The end of the latest piece, which then begins the next."""
        self._pending, self._position = np.concatenate([samples, self._pending]), self._position - len(samples)

    def _skip_opening_silence(self) -> None:
        """Whole seconds of zeros, as before a video's audio starts. A model would stretch its first word over them."""
        while len(second := self.ahead(1)) == self.rate and not second.any():
            self._skip(self.rate)

    def _skip(self, length: int) -> None:
        self._pending, self._position = self._pending[length:], self._position + length

    def _take(self, length: int) -> Iterator[Piece]:
        """The next piece, unless it is digital silence."""
        start, samples = self.offset + self._position / self.rate, self._pending[:length]
        self._skip(length)
        if np.abs(samples).max() > SILENT:
            yield Piece(start, samples, self.shorten(samples, self.phrases) if self.shorten else self.phrases, self)

    def _quietest_place(self, samples: np.ndarray) -> int:
        hop, pause = round(HOP * self.rate), round(PAUSE * self.rate)
        energy = np.cumsum(np.square(samples, dtype=np.float64))
        places = np.arange(len(samples) - pause - 1, len(samples) // 2, -hop)
        return int(places[np.argmin(energy[places + pause] - energy[places])]) + pause // 2
