"""The entry point of NeMo's back end."""

from typing import Any

from earmark.integration.discovery import ModelSource, import_extra

# Those of NVIDIA's own catalog have no owner in their names. The others load from NeMo's cache when offline.
NAMES = (
    "stt_",
    "QuartzNet",
    "asr_talknet",
    "nvidia/parakeet",
    "nvidia/canary-1",
    "nvidia/stt_",
    "nvidia/nemotron-speech",
)


def recognizes(source: ModelSource) -> bool:
    is_named = source.name.startswith(NAMES) and not source.is_local
    has_archive = any(file.endswith(".nemo") for file in source.files)
    return is_named or has_archive or is_huggingface_ctc(source) or is_salm(source)


def load(source: ModelSource, *settings: Any) -> Any:
    module = "earmark_nemo.salm" if is_salm(source) else "earmark_nemo.backend"
    return import_extra(module, "nemo", "nemo", source.name).load(source, *settings)


def is_huggingface_ctc(source: ModelSource) -> bool:
    return any(name.endswith("ForCTC") for name in source.config.get("architectures") or ())


def is_salm(source: ModelSource) -> bool:
    """A speech LLM of NeMo's, such as canary-qwen."""
    return {"audio_locator_tag", "pretrained_llm", "perception"} <= source.config.keys()
