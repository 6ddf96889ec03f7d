"""Keeps the work on a stream bounded: words far enough back are settled, and not searched again."""

from collections.abc import Callable

from earmark.search.biaser import Biaser
from earmark.search.draft import EXTRA_WORDS


def settled_tokens(biaser: Biaser, tokens: list[int], inside_edit: Callable[[int], bool]) -> int:
    """How many tokens no later audio can change. They end between two words, and never within an edit."""
    reading, open_words = biaser.vocabulary.read(tokens), biaser.index.max_words + EXTRA_WORDS + 1
    ends = reading.stops[: max(len(reading.words) - open_words, 0)].tolist()
    whole = (end for word, end in reversed(list(enumerate(ends))) if not reading.words[word + 1].key.startswith("'"))
    return next((end for end in whole if not inside_edit(end)), 0)
