"""The entry point of NeMo's back end."""

from typing import Any

from earmark.integration.discovery import ModelSource, import_extra

# Those of NVIDIA's own catalog have no owner in their names.
NAMES = ("stt_", "QuartzNet", "asr_talknet", "nvidia/parakeet", "nvidia/canary", "nvidia/stt_")


def recognizes(source: ModelSource) -> bool:
    is_named = source.name.startswith(NAMES) and not source.is_local
    return is_named or any(file.endswith(".nemo") for file in source.files) or is_huggingface_ctc(source)


def load(source: ModelSource, *settings: Any) -> Any:
    return import_extra("earmark_nemo.backend", "nemo", "nemo", source.name).load(source, *settings)


def is_huggingface_ctc(source: ModelSource) -> bool:
    return any(name.endswith("ForCTC") for name in source.config.get("architectures") or ())
