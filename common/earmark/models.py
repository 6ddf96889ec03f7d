"""Tells from a model's name or files which back end runs it."""

import json
import sys
from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError, first_line

BACKENDS = {
    "nemo": "nemo",
    "ctc": "nemo",
    "espnet": "espnet",
    "whisper": "espnet",
    "llm": "llm",
}  # for each kind of model
NEEDS = {"nemo": "nemo", "espnet": "espnet2", "llm": "transformers"}  # each extra, and a module that it installs
SPEECH_LLMS = ("qwen3_asr", "qwen3_omni_moe", "vibevoice_asr")
NEMO_NAMES = ("stt_", "QuartzNet", "asr_talknet")  # in NVIDIA's own catalog, which has no owner in its names


def kind_of(model: str) -> str:
    """One of `BACKENDS`."""
    path = Path(model).expanduser()
    if path.is_dir():
        return _by_files(model, [file.name for file in path.iterdir()], lambda: path / "config.json")
    if path.suffix == ".nemo" or model.startswith((".", "/", "~")) or path.exists():
        if not path.exists():
            raise EarmarkError(f"{model}: no such file or folder")
        if path.suffix not in (".nemo", ".pth"):
            raise EarmarkError(f"{model}: not a model: give a .nemo or .pth file, a model's folder, or its name")
        return "nemo" if path.suffix == ".nemo" else "espnet"
    if model.startswith(NEMO_NAMES) or model.startswith(("nvidia/parakeet", "nvidia/canary", "nvidia/stt_")):
        return "nemo"
    return "espnet" if model.startswith("espnet/") else _on_the_hub(model)


def find_backend(name: str, model: str) -> Any:
    """The `load` function of a back end."""
    if not find_spec(NEEDS[name]):
        python = " on Python 3.12 or 3.13" if name == "espnet" and sys.version_info < (3, 12) else ""
        raise EarmarkError(f"{model} needs the {name} extra: pip install 'earmark[{name}]'{python}")
    return entry_points(group="earmark.backends")[name].load()


@cache
def _on_the_hub(model: str) -> str:
    if not find_spec("huggingface_hub"):
        find_backend("espnet" if "whisper" in model.lower() else "nemo", model)
    import huggingface_hub

    try:
        config = Path(huggingface_hub.hf_hub_download(model, "config.json"))
    except Exception:  # the client has many errors for a file that is not there
        try:
            files = huggingface_hub.list_repo_files(model)
        except Exception as error:
            cause = first_line(error)
            raise EarmarkError(f'unknown model "{model}": no such folder, and Hugging Face says: {cause}') from error
        return _by_files(model, [file for file in files if file != "config.json"], Path)
    return _by_files(model, ["config.json"], lambda: config)


def _by_files(model: str, files: list[str], config: Callable[[], Path]) -> str:
    if any(file.endswith(".nemo") for file in files):
        return "nemo"
    if "config.json" not in files:
        if {"config.yaml", "meta.yaml"} & set(files):
            return "espnet"
        raise EarmarkError(f"{model}: holds no .nemo file, no ESPnet config.yaml and no Hugging Face config.json")
    try:
        settings = json.loads(config().read_bytes())
        kind, classes = settings.get("model_type"), settings.get("architectures") or []
    except (ValueError, AttributeError) as error:
        raise EarmarkError(f"{model}: its config.json is damaged") from error
    if kind == "whisper":
        return "whisper"
    if kind in SPEECH_LLMS:
        return "llm"
    if any(name.endswith("ForCTC") for name in classes):
        return "ctc"
    raise EarmarkError(
        f"{model} is a {kind} model; of Hugging Face's, earmark runs Whisper, CTC models, Qwen3 and VibeVoice"
    )
