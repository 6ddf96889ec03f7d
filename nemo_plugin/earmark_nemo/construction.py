"""Finishes a model as soon as NeMo has built it from a config, before any weights are loaded into it.

NeMo refuses third-party targets, so earmark's parts of a config are plain blocks that stock NeMo ignores.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

from nemo.collections.asr.models import ASRModel

from earmark_nemo import huggingface
from earmark_nemo.attaching import attach
from earmark_nemo.model import BLOCK

_restoring = ContextVar("restoring", default=False)
_always = False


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


def finish_every_model() -> None:
    global _always
    _watch_classes()
    _always = True


def _finish(model: Any) -> None:
    if huggingface.BLOCK in model.cfg:
        huggingface.install(model)
    if model.cfg.get(BLOCK) is not None:
        attach(model)


@cache
def _watch_classes() -> None:
    """Wrap the constructor of every ASR model, including those that a user's script defines later."""
    pending = [ASRModel]
    while pending:
        model_class = pending.pop()
        _watch(model_class)
        pending += model_class.__subclasses__()

    def watch_new(model_class: Any, **arguments: Any) -> None:
        super(ASRModel, model_class).__init_subclass__(**arguments)
        _watch(model_class)

    ASRModel.__init_subclass__ = classmethod(watch_new)


def _watch(model_class: Any) -> None:
    if "__init__" not in vars(model_class):
        return
    construct = model_class.__init__

    @wraps(construct)
    def watched(self: Any, *args: Any, **kwargs: Any) -> None:
        construct(self, *args, **kwargs)
        if type(self).__init__ is watched and (_always or _restoring.get()):  # the outermost constructor is done
            _finish(self)

    model_class.__init__ = watched
