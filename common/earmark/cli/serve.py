"""Serve OpenAI's transcription API, with a list for each request."""

import argparse
import os
import signal
import socket
from dataclasses import asdict
from pathlib import Path

from earmark.cli.arguments import add_model, add_phrases, load_model
from earmark.cli.messages import tell
from earmark.errors import EarmarkError
from earmark.integration.discovery import require_extra
from earmark.server.access import is_loopback
from earmark.server.limits import Limits

KEY_VARIABLE = "EARMARK_SERVER_KEY"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="any address but loopback needs an API key")
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one (default: 8000)")
    parser.add_argument("--api-key", metavar="KEY", help=f"better given as {KEY_VARIABLE}, which others cannot see")
    for name, default in asdict(Limits()).items():
        option, kind = f"--max-{name.replace('_', '-')}", Limits.__annotations__[name]
        parser.add_argument(option, type=kind, default=default, dest=name, metavar="N", help=f"default: {default}")
    add_phrases(parser)
    add_model(parser)


def run(arguments: argparse.Namespace) -> None:
    require_extra("server", ["fastapi", "uvicorn", "python_multipart"])
    import uvicorn

    from earmark.server.app import Service, create_app
    from earmark.server.lists import ListFiles

    key = (arguments.api_key or os.environ.get(KEY_VARIABLE, "")).strip() or None
    if not key and not is_loopback(arguments.host):
        raise EarmarkError(f'other machines could reach "{arguments.host}": set {KEY_VARIABLE}, or leave out --host')
    limits = Limits(**{name: getattr(arguments, name) for name in asdict(Limits())})
    if not all(limit > 0 for limit in asdict(limits).values()):
        raise EarmarkError("each limit must be above 0")
    files = ListFiles(arguments.phrases or (), arguments.phrase_format, tell)
    with _listen(arguments.host, arguments.port) as listener:
        name = Path(arguments.model).name if Path(arguments.model).exists() else arguments.model
        app = create_app(Service(load_model(arguments), files, limits, tell), name, key)
        host = f"[{arguments.host}]" if listener.family == socket.AF_INET6 else arguments.host
        server = uvicorn.Server(uvicorn.Config(app, access_log=False, server_header=False))
        signal.signal(signal.SIGTERM, server.handle_exit)  # uvicorn raises it again once its requests are done
        tell(f"listening on http://{host}:{listener.getsockname()[1]}/v1")
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    """Before the model is loaded, so that a port in use shows at once."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise EarmarkError(f"cannot listen on {host}, port {port}: {error}") from error
