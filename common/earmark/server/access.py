"""Who may call the server."""

import hmac
import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

from earmark.server.limits import Refusal


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def admit(headers: Mapping[str, str], key: str | None) -> None:
    """With no key, only this machine's programs, and not the web pages that its browser shows."""
    if key:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode("latin-1"), key.encode()):
            raise Refusal(401, "the API key is wrong or missing", code="invalid_api_key")
        return
    origin = headers.get("origin", "")
    is_from_the_web = origin == "null" or (origin.startswith("http") and not is_loopback(_host_of(origin)))
    if is_from_the_web or not is_loopback(_host_of(f"//{headers.get('host', '')}")):
        raise Refusal(403, "without an API key, this server takes requests only from localhost")


def _host_of(address: str) -> str | None:
    try:
        return urlsplit(address).hostname
    except ValueError:
        return None
