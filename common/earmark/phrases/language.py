"""Tells the language of a draft from its words, for a model that does not say."""

import math
from collections.abc import Mapping, Sequence
from functools import cache

import wordfreq

from earmark.phrases.folding import fold_all
from earmark.phrases.rarity import frequencies

UNKNOWN = "und"  # ISO 639's code for it
EVERYDAY_BANDS = 450  # of wordfreq's, each a centibel wide: about 3,000 words
FLOOR = 10 ** (-EVERYDAY_BANDS / 100)
# A word's fit is ln of its frequency over FLOOR. Running text has about 3.5 a word in its own language, and under
# 1.5 in another.
PLAINLY_ENGLISH, FITS_NONE = 2.5, 0.7
MARGIN = 4.0  # by which the fit of all the words must beat English's: about one everyday word
MIN_UNKNOWN_WORDS = 15  # fewer could be names and terms in any language


def guess_language(words: Sequence[str]) -> str:
    """Of folded words. English unless they show otherwise."""
    english = _fit(words, frequencies("en"))
    if english >= PLAINLY_ENGLISH * len(words) or len(words) < 2:
        return "en"
    fit, language = max((_fit(words, table), language) for language, table in _everyday_words().items())
    if len(words) >= MIN_UNKNOWN_WORDS and fit < FITS_NONE * len(words):
        return UNKNOWN
    return language if fit > english + MARGIN else "en"


def _fit(words: Sequence[str], table: Mapping[str, float]) -> float:
    return sum(math.log(frequency / FLOOR) for word in words if (frequency := table.get(word, 0.0)) > FLOOR)


@cache
def _everyday_words() -> dict[str, dict[str, float]]:
    """Only the top of each language's table, as all of them together would take a gigabyte."""
    tables = {}
    for language, path in wordfreq.available_languages("small").items():
        bands = list(enumerate(wordfreq.read_cBpack(path)[:EVERYDAY_BANDS]))
        tables[language] = {key: 10 ** (-band / 100) for band, words in reversed(bands) for key in fold_all(words)}
    return tables
