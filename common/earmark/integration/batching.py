"""Takes many recordings through a model, in batches of pieces of about one length.

Audio is decoded ahead of the model, and a batch is corrected while the next is drafted, each in threads of their own.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from itertools import islice
from typing import NamedTuple, TypeVar

from earmark.errors import EarmarkError
from earmark.integration.backend import Backend
from earmark.integration.pieces import Piece, Recording
from earmark.phrases import PhraseList
from earmark.search.biaser import decide, examine
from earmark.search.correction.candidates import Candidates
from earmark.search.correction.draft import Draft
from earmark.search.correction.result import Correction
from earmark.transcript import Transcript

SORTED_BATCHES = 4  # whose pieces are sorted by length together. With more, results wait longer for their turn.
READERS = 4  # threads
# What CUDA, cuBLAS, Metal and torch's own allocator say.
OUT_OF_MEMORY = ("out of memory", "ALLOC_FAILED", "can't allocate memory")

T = TypeVar("T")
U = TypeVar("U")
Outcome = tuple[int, Transcript | EarmarkError]  # of the recording with that number


class Examined(NamedTuple):
    """What is kept of a piece until all of its recording has been heard."""

    start: float
    seconds: float
    candidates: Candidates

    def transcript(self, correction: Correction) -> Transcript:
        return correction.transcript().within(self.seconds).shifted(self.start)


def examine_pieces(
    backend: Backend, drafted: Sequence[tuple[Piece, Draft]], lists: Sequence[PhraseList] = ()
) -> list[Examined]:
    """By default, with the lists of their recordings."""
    attachment = backend.attachment
    biasers = [*map(attachment.biaser, lists or [piece.recording.phrases for piece, _ in drafted])]
    with nullcontext() if backend.may_overlap else attachment.turn:
        examined = examine([draft for _, draft in drafted], biasers, turn=attachment.turn)
    return [
        Examined(piece.start, len(piece.samples) / backend.sample_rate, candidates.without_evidence())
        for (piece, _), candidates in zip(drafted, examined, strict=True)
    ]


def write_recording(examined: Iterable[Examined]) -> Transcript:
    """On the recording's own clock."""
    pieces = sorted(examined, key=lambda piece: piece.start)
    return Transcript.join(map(Examined.transcript, pieces, decide([piece.candidates for piece in pieces])))


class Job:
    """One recording on its way."""

    def __init__(self, number: int, recording: Recording | EarmarkError, backend: Backend, readers: Executor) -> None:
        self.number, self.examined = number, list[Examined]()
        self.turns = self.undrafted = 0  # pieces that have been taken: all, and those still to be drafted
        self.is_sequential = backend.is_sequential
        self.next_piece: Piece | None = None
        self.error = recording if isinstance(recording, EarmarkError) else None
        if isinstance(recording, Recording):
            recording.read_ahead(readers)
            self.pieces = backend.pieces(recording)

    def advance(self) -> None:
        try:
            self.next_piece = None if self.error else next(self.pieces, None)
        except EarmarkError as error:
            self.next_piece, self.error = None, error

    def take(self) -> tuple["Job", Piece]:
        """Its next piece. Where the one after depends on this one's draft, it comes only once that is made."""
        piece = self.next_piece
        assert piece
        self.undrafted += 1
        self.turns += 1
        if self.is_sequential:
            self.next_piece = None
        else:
            self.advance()
        return self, piece

    def add(self, examined: Examined) -> None:
        self.examined.append(examined)

    def finish(self) -> Transcript | EarmarkError:
        return self.error or write_recording(self.examined)

    @property
    def is_drafted(self) -> bool:
        return not self.undrafted and self.next_piece is None


class Batcher:
    """For one run. A recording that fails has its error as its outcome, and the others go on."""

    def __init__(self, backend: Backend, batch_size: int) -> None:
        self.backend, self.batch_size = backend, batch_size
        self.begun: list[Job] = []

    def run(self, recordings: Iterable[Recording | EarmarkError]) -> Iterator[Outcome]:
        """In the order in which they are finished."""
        with ThreadPoolExecutor(READERS) as readers:
            jobs = (Job(number, recording, self.backend, readers) for number, recording in enumerate(recordings))
            yield from self._run(_ahead(jobs, SORTED_BATCHES * self.batch_size))

    def _run(self, jobs: Iterator[Job]) -> Iterator[Outcome]:
        with ThreadPoolExecutor(1) as corrector:
            waiting = None
            for batch in self._batches(jobs):
                correcting = waiting and corrector.submit(self._correct, *waiting)
                waiting = self._draft(batch), self._take_drafted()
                yield from correcting.result() if correcting else ()
                if not self.backend.may_overlap:
                    yield from self._correct(*waiting)
                    waiting = None
            yield from self._correct(*waiting) if waiting else ()

    def _batches(self, jobs: Iterator[Job]) -> Iterator[list[tuple[Job, Piece]]]:
        """The longest first, so that a lack of memory shows at once. One is empty if no recording had a piece."""
        while (pool := self._gather(jobs)) or self.begun:
            pool.sort(key=lambda taken: -len(taken[1].samples))
            while True:
                batch, pool = pool[: self.batch_size], pool[self.batch_size :]
                yield batch
                if not pool:
                    break

    def _gather(self, jobs: Iterator[Job]) -> list[tuple[Job, Piece]]:
        """The next pieces of the recordings that have been begun, and then those of further ones."""
        pool: list[tuple[Job, Piece]] = []
        wanted = self.batch_size * (SORTED_BATCHES if self.batch_size > 1 else 1)
        for place in range(wanted):
            if place == len(self.begun):
                if (job := next(jobs, None)) is None:
                    break
                job.advance()
                self.begun.append(job)
            job = self.begun[place]
            while job.next_piece and len(pool) < wanted:
                pool.append(job.take())
            if len(pool) == wanted:
                break
        return pool

    def _draft(self, batch: list[tuple[Job, Piece]]) -> list[tuple[Job, tuple[Piece, Draft]]]:
        """A model is told one language at a time."""
        drafted = []
        for language in dict.fromkeys(piece.recording.language for _, piece in batch):
            alike = [(job, piece) for job, piece in batch if piece.recording.language == language]
            drafted += self._in_parts(self.backend.draft_batch, alike)
        for _, (piece, draft) in drafted:
            draft.language = draft.language or piece.recording.language
        for job, _ in batch:
            job.undrafted -= 1
            if self.backend.is_sequential or job.error:
                job.advance()
        return drafted

    def _take_drafted(self) -> list[Job]:
        drafted = [job for job in self.begun if job.is_drafted]
        self.begun = [job for job in self.begun if not job.is_drafted]
        return drafted

    def _correct(self, drafted: list[tuple[Job, tuple[Piece, Draft]]], finished: list[Job]) -> list[Outcome]:
        for job, examined in self._in_parts(lambda pieces: examine_pieces(self.backend, pieces), drafted):
            job.add(examined)
        return [(job.number, job.finish()) for job in finished]

    def _in_parts(self, work: Callable[[list[T]], list[U]], batch: list[tuple[Job, T]]) -> list[tuple[Job, U]]:
        """A batch that fails is halved, until it fits in memory or the piece at fault is alone."""
        if not (batch := [(job, item) for job, item in batch if not job.error]):
            return []
        try:
            return list(zip((job for job, _ in batch), work([item for _, item in batch]), strict=True))
        except EarmarkError as error:
            failure = error
        except (MemoryError, RuntimeError) as error:
            if not isinstance(error, MemoryError) and not any(words in str(error) for words in OUT_OF_MEMORY):
                raise
            failure = EarmarkError("the model ran out of memory on one piece of this recording: try a smaller dtype")
            self.batch_size = min(self.batch_size, max(len(batch) // 2, 1))
        if len(batch) == 1:
            batch[0][0].error = failure
            return []
        half = len(batch) // 2
        return self._in_parts(work, batch[:half]) + self._in_parts(work, batch[half:])


def _ahead(items: Iterator[T], count: int) -> Iterator[T]:
    """Each is made that many before it is asked for."""
    made = deque(islice(items, count))
    while made:
        made.extend(islice(items, 1))
        yield made.popleft()
