"""Speech LLMs in transformers, their list filter, and shallow fusion for any `generate` call."""

from typing import TYPE_CHECKING

from earmark.lazy import lazy_names

if TYPE_CHECKING:
    from earmark.llm.processor import BiasingLogitsProcessor

__all__ = ["BiasingLogitsProcessor"]
__getattr__ = lazy_names(__name__, {"BiasingLogitsProcessor": "processor"})
