"""How unexpected a word is in general text, by the `wordfreq` package."""

import math
from functools import cache

import wordfreq

from earmark.phrases.folding import fold_all

# An unseen word is rarer than wordfreq's last, at 18.4 nats, and rarer the longer it is.
UNSEEN, UNSEEN_PER_CHARACTER = 18.0, 0.5


@cache
def frequencies(language: str) -> dict[str, float]:
    """The frequency of each folded word. A language that wordfreq lacks has none."""
    if language not in wordfreq.available_languages():
        return {}
    table = dict(wordfreq.get_frequency_dict(language))
    accented = [word for word in table if not word.isascii()]
    for word, key in zip(accented, fold_all(accented), strict=True):
        table[key] = max(table.get(key, 0.0), table[word])
    return table


def surprisal(key: str, table: dict[str, float]) -> float:
    """-ln of the frequency of a folded word or phrase, in nats."""
    if frequency := table.get(key):
        return -math.log(frequency)
    if " " in key:
        return sum(surprisal(word, table) for word in key.split())
    return UNSEEN + UNSEEN_PER_CHARACTER * len(key)
