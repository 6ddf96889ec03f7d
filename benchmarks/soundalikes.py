"""Real words that sound nearly like others, for lists that tempt a wrong edit."""

from functools import cache

import numpy as np

from earmark.phrases.sounds import GAP_COSTS, SWAP_COSTS, pronounce
from earmark.search.correction.soundalike import find_soundalikes
from earmark.search.lexicon.common import common_words
from earmark.search.lexicon.trie import Trie, build_trie, pack

NEAR = (1.0, 0.2, 1.6)  # the limits of the walk: about two sounds
KEPT = 12


@cache
def sound_alikes(key: str) -> list[tuple[int, str]]:
    """The nearest few, with their ranks by frequency."""
    words = common_words("en").keys
    found = find_soundalikes(_sounds(), *pack(pronounce([key])), 1, *NEAR, SWAP_COSTS, GAP_COSTS)
    ranks = found[np.argsort(found[:, 3], kind="stable"), 2].astype(int).tolist()
    return [(rank, words[rank]) for rank in ranks if len(words[rank]) > 2][:KEPT]


@cache
def _sounds() -> Trie:
    return build_trie(pronounce(common_words("en").keys))
