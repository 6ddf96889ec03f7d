"""The entry point of the speech LLMs' back end."""

from typing import Any

from earmark.integration.discovery import ModelSource, import_extra

MODEL_TYPES = ("qwen3_asr", "qwen3_omni_moe", "vibevoice_asr")


def recognizes(source: ModelSource) -> bool:
    return source.config.get("model_type") in MODEL_TYPES


def load(source: ModelSource, *settings: Any) -> Any:
    return import_extra("earmark.llm.backend", "llm", "transformers", source.name).load(source, *settings)
