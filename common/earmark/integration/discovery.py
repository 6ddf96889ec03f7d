"""Finds the back end that runs a model, among the entry points of the group `earmark.backends`.

An entry point names a module, which must be quick to import, with two functions: `recognizes(ModelSource) -> bool`,
and `load(ModelSource, beam, device, options) -> Backend`.
"""

import json
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError, EarmarkWarning, first_line
from earmark.integration.quiet import mute

GROUP = "earmark.backends"
PYTHONS = {"nemo": (10, 14), "corpus": (10, 14), "espnet": (12, 13)}  # the minor versions on which pip installs these


@dataclass(frozen=True)
class ModelSource:
    """What is known of a model before it is loaded. Back ends are first asked with the name alone."""

    name: str
    files: tuple[str, ...] = ()  # the names of the file, or of those in its folder or its Hugging Face repository
    config: dict[str, Any] = field(default_factory=dict)  # its config.json

    @property
    def path(self) -> Path:
        return Path(self.name).expanduser()

    @property
    def is_local(self) -> bool:
        return self.path.exists() or self.path.suffix == ".nemo" or self.name.startswith((".", "/", "~"))


def find_backend(name: str) -> tuple[Any, ModelSource]:
    """The first entry point that recognizes a model. Those of other packages come before earmark's own."""
    entries = _entries()
    for describe in (ModelSource, look_up):
        source = describe(name)
        if entry := next((entry for entry in entries if entry.recognizes(source)), None):
            return entry, source
    if source.config:
        kind = source.config.get("model_type")
        raise EarmarkError(
            f"{name} is a {kind} model; of Hugging Face's, earmark runs Whisper, CTC models, Qwen3 and VibeVoice"
        )
    if source.path.is_file():
        raise EarmarkError(f"{name}: not a model: give a .nemo or .pth file, a model's folder, or its name")
    raise EarmarkError(f"{name}: holds no .nemo file, no ESPnet config.yaml and no Hugging Face config.json")


def look_up(name: str) -> ModelSource:
    source = ModelSource(name)
    if not source.is_local:
        return _on_the_hub(name)
    if not source.path.exists():
        raise EarmarkError(f"{name}: no such file or folder")
    if not source.path.is_dir():
        return ModelSource(name, (source.path.name,))
    files = tuple(sorted(file.name for file in source.path.iterdir()))
    has_config = "config.json" in files
    return ModelSource(name, files, _read_config(name, source.path / "config.json") if has_config else {})


def import_extra(name: str, extra: str, toolkit: str, model: str) -> Any:
    """Import a module that needs the package `toolkit`, which one of earmark's extras installs."""
    require_extra(extra, [toolkit], model)
    with mute():
        return import_module(name)


def require_extra(extra: str, modules: Sequence[str], user: str = "this command") -> None:
    """`modules` are some that the extra installs."""
    if not all(map(find_spec, modules)):
        oldest, newest = PYTHONS.get(extra, (sys.version_info.minor,) * 2)
        python = "" if oldest <= sys.version_info.minor <= newest else f" on Python 3.{oldest} to 3.{newest}"
        raise EarmarkError(f"{user} needs the {extra} extra: pip install 'earmark[{extra}]'{python}")


def _entries() -> list[Any]:
    entries = []
    for point in sorted(entry_points(group=GROUP), key=lambda point: (_is_ours(point), point.name)):
        try:
            entries.append(point.load())
        except Exception as error:  # another package's fault must not stop every model from loading
            message = f'the back end "{point.name}" cannot be imported: {first_line(error)}'
            warnings.warn(message, EarmarkWarning, stacklevel=2)
    return entries


def _is_ours(point: Any) -> bool:
    return point.dist is not None and point.dist.name == "earmark"


@cache
def _on_the_hub(name: str) -> ModelSource:
    require_extra("espnet" if "whisper" in name.lower() else "nemo", ["huggingface_hub"], name)
    import huggingface_hub

    try:  # a repository may hold a model twice, as a .nemo file and for transformers
        files, failure = tuple(huggingface_hub.list_repo_files(name)), None
    except Exception as error:  # the client has many errors; offline, it still gives a file from its cache
        files, failure = ("config.json",), error
    if "config.json" not in files:
        return ModelSource(name, files)
    try:
        config = Path(huggingface_hub.hf_hub_download(name, "config.json"))
    except Exception as error:
        cause = first_line(failure or error)
        raise EarmarkError(f'unknown model "{name}": no such folder, and Hugging Face says: {cause}') from error
    return ModelSource(name, files, _read_config(name, config))


def _read_config(name: str, path: Path) -> dict[str, Any]:
    try:
        return {**json.loads(path.read_bytes())}
    except (ValueError, TypeError) as error:
        raise EarmarkError(f"{name}: its config.json is damaged") from error
