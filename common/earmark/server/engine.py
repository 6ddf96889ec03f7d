"""One thread that takes the requests in hand through the model, a piece of each at a time."""

import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from earmark.errors import EarmarkError, first_line
from earmark.integration.backend import GPU_BATCH, Backend
from earmark.integration.batching import READERS, Batcher, Examined, Job
from earmark.integration.pieces import Piece, Recording
from earmark.search.biaser import decide
from earmark.search.correction.recording import NOTHING
from earmark.server.limits import Refusal
from earmark.transcript import Transcript

LINGER = 0.1  # seconds to wait for the clients of the last batch, which are likely to be back


class Done(NamedTuple):
    transcript: Transcript
    language: str | None


Event = Transcript | Done | EarmarkError  # the pieces of a stream, and then one of the others


class Order(Job):
    """A request's recording. A stream's pieces are judged by those before them, and never change."""

    def __init__(
        self, recording: Recording, backend: Backend, readers: Executor, is_stream: bool, send: Callable[[Event], None]
    ) -> None:
        super().__init__(0, recording, backend, readers)
        self.is_stream, self.send, self.language = is_stream, send, recording.language
        self.heard, self.sent, self.is_over = NOTHING, list[Transcript](), False

    def cancel(self) -> None:
        self.error = self.error or EarmarkError("the client has hung up")

    def add(self, examined: Examined) -> None:
        candidates = examined.candidates
        self.language = self.language or candidates.draft.language or candidates.index.language
        if not self.is_stream:
            super().add(examined)
        else:
            (correction,) = decide([candidates], self.heard)
            self.heard = self.heard.joined([correction.heard])
            self.sent.append(examined.transcript(correction))
            self.send(self.sent[-1])

    def finish(self) -> Transcript | EarmarkError:
        result = Transcript.join(self.sent) if self.is_stream and not self.error else super().finish()
        self.is_over = True
        self.send(result if isinstance(result, EarmarkError) else Done(result, self.language))
        return result


class Engine(Batcher):
    """Those that have had the fewest turns go first, so a long recording holds a short one up for one piece."""

    def __init__(self, backend: Backend, batch_size: int, log: Callable[[str], None]) -> None:
        super().__init__(backend, batch_size)
        self.log, self.readers = log, ThreadPoolExecutor(READERS)
        self.inbox: queue.SimpleQueue[Order | None] = queue.SimpleQueue()
        self.orders, self.expected, self.is_stopping = list[Order](), 1, False
        self.thread = threading.Thread(target=self._serve, daemon=True)

    def submit(self, recording: Recording, is_stream: bool, send: Callable[[Event], None]) -> Order:
        self.inbox.put(order := Order(recording, self.backend, self.readers, is_stream, send))
        return order

    def stop(self) -> None:
        """Once all that was submitted is done."""
        self.inbox.put(None)
        self.thread.join()

    def _serve(self) -> None:
        while not self.is_stopping:
            try:
                self._admit(None)
                for _ in self._run(iter(())):
                    pass
            except Exception as error:  # a fault of ours or the model's must not end the server
                self.log(f"{type(error).__name__}: {first_line(error)}")
                for order in self.orders:
                    if not order.is_over:
                        order.error = Refusal(500, "the model failed: see the server's log")
                        order.finish()
                self.begun = []
            self.orders = []

    def _admit(self, timeout: float | None) -> bool:
        """Wait for one order. Returns whether it came."""
        with suppress(queue.Empty):
            if (order := self.inbox.get(timeout=timeout)) is None:
                self.is_stopping = True
                return False
            self.orders.append(order)
            self.begun.append(order)
            order.advance()
            return True
        return False

    def _gather(self, jobs: Iterator[Job]) -> list[tuple[Job, Piece]]:
        while self._admit(LINGER if 0 < len(self.begun) < self.expected else 0):
            pass
        self.orders = [order for order in self.orders if not order.is_over]
        for order in self.orders:
            if order.error:
                order.advance()
        waiting = sorted((order for order in self.orders if order.next_piece), key=lambda order: order.turns)
        pool = [order.take() for order in waiting[: self.batch_size]]
        self.expected = len(pool) or self.expected
        # A processor gains nothing from a full batch, and it would make a newcomer wait longer. A stream's pieces must
        # come in order, which those of one batch do not.
        for order in waiting if self.batch_size >= GPU_BATCH else ():
            while order.next_piece and not order.is_stream and len(pool) < self.batch_size:
                pool.append(order.take())
        return pool
