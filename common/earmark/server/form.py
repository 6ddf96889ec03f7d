"""The form of a transcription request, as OpenAI's API has it."""

import asyncio
from typing import Any, Literal

import langcodes
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from earmark.phrases.rarity import language_code
from earmark.server.limits import Limits, Refusal, too_many_keywords

OTHER_FIELDS = 100  # that a form may have beside its keywords
STALL = 60  # seconds without a byte, after which an upload gives up its place in the queue
REPEATED = ("keywords", "timestamp_granularities")


class Settings(BaseModel):
    """Other fields, such as `model` and `temperature`, have no effect."""

    response_format: Literal["json", "text", "verbose_json", "srt", "vtt"] = "json"
    timestamp_granularities: list[Literal["word", "segment"]] = ["segment"]
    stream: bool = False
    language: str | None = None
    keywords: list[str] = []
    prompt: str = ""


async def read_form(request: Request, limits: Limits) -> FormData:
    """Its file has no name on disk, and is gone once the form is closed."""
    most, received = limits.upload_mb * 2**20, 0
    too_large = Refusal(413, f"the request is larger than the limit of {limits.upload_mb:g} MB", "file")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large

    async def receive() -> Any:
        nonlocal received
        try:
            message = await asyncio.wait_for(request.receive(), STALL)
        except asyncio.TimeoutError:
            raise Refusal(408, f"the upload stopped for {STALL} s") from None
        received += len(message.get("body", b""))
        if received > most:
            raise too_large
        return message

    try:
        return await Request(request.scope, receive).form(max_files=1, max_fields=limits.keywords + OTHER_FIELDS)
    except HTTPException as error:
        if "Too many fields" in error.detail:
            raise too_many_keywords(limits) from error
        raise Refusal(413 if "exceeded" in error.detail else 400, error.detail) from error


def file_of(form: FormData) -> UploadFile:
    if not isinstance(file := form.get("file"), UploadFile):
        raise Refusal(400, 'send the recording as the file "file" of a multipart form', "file")
    return file


def settings_of(form: FormData) -> Settings:
    """An empty field counts as none. The name of a repeated one may end in brackets."""
    fields: dict[str, Any] = {}
    for name, value in ((name.removesuffix("[]"), value) for name, value in form.multi_items() if value):
        if name in REPEATED:
            fields.setdefault(name, []).append(value)
        else:
            fields[name] = value
    try:
        settings = Settings(**fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(400, f"{first['loc'][0]}: {first['msg']}", str(first["loc"][0])) from None
    if settings.stream and settings.response_format not in ("json", "text"):
        raise Refusal(400, f"{settings.response_format} cannot be streamed: ask for json or text", "stream")
    settings.language = _code_of(settings.language)
    return settings


def _code_of(language: str | None) -> str | None:
    if language in (None, "auto"):
        return None
    if len(code := language_code(str(language)[:20])) > 3 or not langcodes.tag_is_valid(code):
        raise Refusal(400, 'the language must be a code such as "de"', "language")
    return code
