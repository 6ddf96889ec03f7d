"""Prompted speech LLMs in transformers, their list filter, and the core's reward for any `generate` call."""

from earmark.llm.processor import BiasingLogitsProcessor

__all__ = ["BiasingLogitsProcessor"]
