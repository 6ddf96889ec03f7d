"""earmark and its peers, each as a function from a model's kept output and a list to a transcript.

Every system takes in its list within that call, unless the whole set shares the list.
"""

from functools import cache

from benchmarks.systems.base import System
from benchmarks.systems.ctc import ctc_systems
from benchmarks.systems.small import espnet_systems, hybrid_systems
from benchmarks.systems.whisper import whisper_systems


@cache
def systems(model: str) -> dict[str, System]:
    """Those that run on a model: wav2vec2, hybrid, espnet, or a Whisper such as whisper-tiny.en."""
    if model.startswith("whisper"):
        return whisper_systems(f"openai/{model}")
    return {"wav2vec2": ctc_systems, "hybrid": hybrid_systems, "espnet": espnet_systems}[model]()
