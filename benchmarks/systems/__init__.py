"""earmark and its peers, each as a function from a model's kept output and a list to a transcript.

Every system takes in its list within that call, unless the whole set shares the list.
"""

from functools import cache

from benchmarks.systems.base import System
from benchmarks.systems.ctc import ctc_systems
from benchmarks.systems.small import espnet_systems, hybrid_systems
from benchmarks.systems.whisper import whisper_systems

CTC_PEERS = ["ctc-beam-decoder-defaults", "ctc-beam-decoder", "nemo-spotter", "nemo-boosting"]
WHISPER_PEERS = ["flat-trie", "prompt"]
OWN_DRAFTS = {"prompt": "prompt", "shortlisted-prompt": "earmark-greedy"}  # the system that decodes so with no list
LABELS = {
    "earmark": "earmark",
    "earmark-strength-1.5": "earmark, `strength` 1.5",
    "ctc-beam-decoder-defaults": "`ctc-beam-decoder`, defaults",
    "ctc-beam-decoder": "`ctc-beam-decoder`, wide beam",
    "nemo-spotter": "NeMo's word spotter",
    "nemo-boosting": "NeMo's phrase boosting",
    "flat-trie": "A flat reward on a token trie",
    "prompt": "The list's end as the prompt, greedy",
    "shortlisted-prompt": "A shortlist as the prompt, greedy",
}


@cache
def systems(model: str) -> dict[str, System]:
    """Those that run on a model: wav2vec2, hybrid, espnet, or a Whisper such as whisper-tiny.en."""
    if model.startswith("whisper"):
        return whisper_systems(f"openai/{model}")
    return {"wav2vec2": ctc_systems, "hybrid": hybrid_systems, "espnet": espnet_systems}[model]()
