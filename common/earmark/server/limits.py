"""What the server refuses, and how it says so."""

from dataclasses import dataclass
from typing import Any

from earmark.errors import EarmarkError

KINDS = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error", 500: "server_error"}


@dataclass(frozen=True)
class Limits:
    upload_mb: float = 200
    seconds: float = 4 * 3600  # of one recording
    keywords: int = 10_000  # of one request
    queue: int = 64  # requests in hand, from the start of their upload


class Refusal(EarmarkError):
    def __init__(self, status: int, message: str, param: str | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.status, self.param, self.code = status, param, code

    @classmethod
    def of(cls, error: EarmarkError) -> "Refusal":
        """Any other error of ours is about what the client sent."""
        return error if isinstance(error, Refusal) else cls(400, str(error))

    def body(self) -> dict[str, Any]:
        kind = KINDS.get(self.status, "invalid_request_error")
        return {"error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}}


def too_long(limits: Limits) -> Refusal:
    return Refusal(413, f"the recording is longer than the limit of {limits.seconds:g} s", "file")


def too_many_keywords(limits: Limits) -> Refusal:
    return Refusal(413, f"a request has at most {limits.keywords:,} keywords", "keywords")
