"""The routes."""

import asyncio
import time
import warnings
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from earmark.errors import EarmarkError, UnspellableWarning
from earmark.io.track import Upload
from earmark.phrases import PhraseList
from earmark.recognizer import Recognizer
from earmark.server.access import admit
from earmark.server.answers import respond
from earmark.server.engine import Engine, Event, Order
from earmark.server.form import file_of, read_form, settings_of
from earmark.server.limits import Limits, Refusal
from earmark.server.lists import ListFiles
from earmark.server.transcription import Transcription
from earmark.transcript import Transcript

HEADERS = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "1"}}


class Service:
    def __init__(self, recognizer: Recognizer, files: ListFiles, limits: Limits, log: Callable[[str], None]) -> None:
        self.recognizer, self.files, self.limits, self.log = recognizer, files, limits, log
        self.engine = Engine(recognizer.backend, recognizer.batch_size, log)
        self.in_hand, self._watchers, self._checked = 0, set[asyncio.Task[None]](), PhraseList()

    async def transcribe(self, request: Request) -> Response:
        if self.in_hand >= self.limits.queue:
            raise Refusal(429, f"the server has its limit of {self.limits.queue} requests in hand: try again")
        with ExitStack() as held:
            self.in_hand += 1
            held.callback(self._release)
            form = await read_form(request, self.limits)
            upload = Upload(held.enter_context(file_of(form).file))
            work = Transcription(upload, settings_of(form), self.recognizer, self.limits)
            recording = await run_in_threadpool(lambda: work.prepare(self.shared_list()))
            order = self.engine.submit(recording, work.settings.stream, _sender(work, held.pop_all()))
        self._watchers.add(watcher := asyncio.create_task(_cancel_on_hangup(request, order)))
        watcher.add_done_callback(self._watchers.discard)
        if work.settings.stream:
            return StreamingResponse(work.stream(), media_type="text/event-stream")
        return await run_in_threadpool(respond, await work.answer(), work.settings)

    def shared_list(self) -> PhraseList:
        """Each new one is compiled, and what the model cannot spell of it is logged."""
        if (phrases := self.files.current()) is not self._checked:
            if message := self.recognizer.backend.attachment.biaser(phrases).unspellable():
                self.log(f"warning: {message}")
            self._checked = phrases
        return phrases

    def _release(self) -> None:
        self.in_hand -= 1


def create_app(service: Service, model: str, key: str | None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        warnings.simplefilter("ignore", UnspellableWarning)  # a request's phrases go to its client, and not to the log
        service.shared_list()
        service.engine.thread.start()
        yield
        await run_in_threadpool(service.engine.stop)

    async def admitted(request: Request) -> None:
        admit(request.headers, key)

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    api = APIRouter(prefix="/v1", dependencies=[Depends(admitted)])
    entry = {"id": model, "object": "model", "created": int(time.time()), "owned_by": "earmark"}
    api.post("/audio/transcriptions")(service.transcribe)
    api.get("/models")(lambda: {"object": "list", "data": [entry]})
    api.get("/models/{name:path}")(lambda: entry)
    app.get("/health")(lambda: {"status": "ok"})
    app.include_router(api)
    for kind in (EarmarkError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _refuse)
    return app


def _sender(work: Transcription, held: ExitStack) -> Callable[[Event], None]:
    """For the engine's threads. The last event frees the request's file and its place in the queue."""
    loop = asyncio.get_running_loop()

    def receive(event: Event) -> None:
        if not isinstance(event, Transcript):
            held.close()
        work.events.put_nowait(event)

    def send(event: Event) -> None:
        loop.call_soon_threadsafe(receive, event)

    return send


async def _cancel_on_hangup(request: Request, order: Order) -> None:
    """A connection also counts as closed once its answer is sent."""
    while (await request.receive())["type"] != "http.disconnect":
        pass
    order.cancel()


async def _refuse(_: Request, error: Any) -> Response:
    if isinstance(error, EarmarkError):
        refusal = Refusal.of(error)
    elif isinstance(error, HTTPException):
        refusal = Refusal(error.status_code, error.detail)
    else:
        refusal = Refusal(400 if isinstance(error, ClientDisconnect) else 500, type(error).__name__)
    return JSONResponse(refusal.body(), refusal.status, HEADERS.get(refusal.status))
