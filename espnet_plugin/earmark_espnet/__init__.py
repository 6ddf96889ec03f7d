"""earmark for ESPnet: biases a `Speech2Text`, or any beam search that takes scorers."""

from typing import TYPE_CHECKING

from earmark.lazy import lazy_names

if TYPE_CHECKING:
    from earmark_espnet.attaching import attach, detach, load_speech2text, reporting
    from earmark_espnet.scorer import BiasingScorer

__all__ = ["BiasingScorer", "attach", "detach", "load_speech2text", "reporting"]
__getattr__ = lazy_names(__name__, {**dict.fromkeys(__all__, "attaching"), "BiasingScorer": "scorer"})
