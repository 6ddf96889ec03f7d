"""earmark for ESPnet: biases a `Speech2Text`, or any beam search that takes scorers."""

from earmark_espnet.scorer import BiasingScorer
from earmark_espnet.speech2text import attach, detach, load_speech2text

__all__ = ["BiasingScorer", "attach", "detach", "load_speech2text"]
