"""Finishes a model as soon as NeMo has built it from a config, before any weights are loaded into it.

NeMo refuses third-party targets, so earmark's parts of a config are plain blocks that stock NeMo ignores.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from nemo.collections.asr.models import ASRModel

from earmark.integration.construction import after_construction
from earmark.integration.launcher import Launcher
from earmark_nemo import huggingface
from earmark_nemo.attaching import attach, watch_other_paths
from earmark_nemo.decoding import decodings_of
from earmark_nemo.model import BLOCK

_restoring = ContextVar("restoring", default=False)
_launcher: Launcher | None = None


def restore_from(path: str | os.PathLike[str], **arguments: Any) -> Any:
    """`ASRModel.restore_from`, with the saved list attached."""
    with finishing():
        return ASRModel.restore_from(os.fspath(path), **arguments)


@contextmanager
def finishing() -> Iterator[None]:
    """Finish the models that this thread builds in the meantime."""
    _watch_classes()
    token = _restoring.set(True)
    try:
        yield
    finally:
        _restoring.reset(token)


def finish_every_model(launcher: Launcher) -> None:
    global _launcher
    _watch_classes()
    watch_other_paths()  # before a script imports their names
    _launcher = launcher


def _finish(model: Any) -> None:
    if not (_launcher or _restoring.get()):
        return
    if huggingface.BLOCK in model.cfg:
        huggingface.install(model)
    if _launcher and (_launcher.own_arguments or decodings_of(model)):  # a manifest's rows may still bring lists
        _launcher.attachments.append(attach(model, _launcher.phrases, **_launcher.options).attachment)
    elif model.cfg.get(BLOCK) is not None:
        attach(model)


@cache
def _watch_classes() -> None:
    after_construction(ASRModel, _finish)
