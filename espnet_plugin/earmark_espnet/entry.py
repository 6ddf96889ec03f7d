"""The entry point of ESPnet's back end."""

from typing import Any

from earmark.integration.discovery import ModelSource, import_extra


def recognizes(source: ModelSource) -> bool:
    if source.config:
        return is_whisper(source)
    is_checkpoint = source.path.suffix == ".pth" and source.path.is_file()
    is_in_the_zoo = source.name.startswith("espnet/") and not source.is_local
    has_config = not {"config.yaml", "meta.yaml"}.isdisjoint(source.files) and not source.path.is_file()
    return is_checkpoint or is_in_the_zoo or (has_config and not any(file.endswith(".nemo") for file in source.files))


def load(source: ModelSource, *settings: Any) -> Any:
    module = "earmark_espnet.whisper.backend" if is_whisper(source) else "earmark_espnet.backend"
    return import_extra(module, "espnet", "espnet2", source.name).load(source, *settings)


def is_whisper(source: ModelSource) -> bool:
    return source.config.get("model_type") == "whisper"
