"""The entry point of ESPnet's back end."""

import csv
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from earmark.integration.discovery import ModelSource, import_extra

ZOO = ("espnet/", "https://zenodo.org/")


def recognizes(source: ModelSource) -> bool:
    if source.config:
        return is_whisper(source)
    is_checkpoint = source.path.suffix == ".pth" and source.path.is_file()
    is_in_the_zoo = not source.is_local and (source.name.startswith(ZOO) or source.name in _zoo_names())
    has_config = not {"config.yaml", "meta.yaml"}.isdisjoint(source.files) and not source.path.is_file()
    return is_checkpoint or is_in_the_zoo or (has_config and not any(file.endswith(".nemo") for file in source.files))


def load(source: ModelSource, *settings: Any) -> Any:
    module = "earmark_espnet.whisper.backend" if is_whisper(source) else "earmark_espnet.backend"
    return import_extra(module, "espnet", "espnet2", source.name).load(source, *settings)


def is_whisper(source: ModelSource) -> bool:
    return source.config.get("model_type") == "whisper"


@cache
def _zoo_names() -> set[str]:
    """Those of the model zoo's own table, most of which are on Zenodo. Importing the package would take seconds."""
    package = find_spec("espnet_model_zoo")
    if not (package and package.origin):
        return set()
    with Path(package.origin).with_name("table.csv").open(encoding="utf-8", newline="") as table:
        return {row["name"] for row in csv.DictReader(table) if row["task"] in ("asr", "s2t")}
