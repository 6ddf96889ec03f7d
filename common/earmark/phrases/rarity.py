"""How unexpected a word is in general text, by the `wordfreq` package."""

import math
from functools import cache, lru_cache
from importlib.resources import files

import langcodes
import wordfreq

from earmark.phrases.folding import fold_all

# An unseen word is rarer than wordfreq's last, at 18.4 nats, and rarer the longer it is.
UNSEEN, UNSEEN_PER_CHARACTER = 18.0, 0.5
# Surprisals below which a phrase is ordinary. In English, "I" and "it's" are, and no name is. Other languages have
# no list of lower-case words to go by. Of several words, "the who" is, and "red hat" is not.
ALWAYS_ORDINARY, ORDINARY_WORD, ORDINARY_RUN = 7.5, 9.0, 12.5
FUNCTION_WORD = 6.5
COMMON = 12.0  # nats. A model knows words that are more frequent than this, so listing one tells it little.
OTHER_CODES = {"no": "nb", "tl": "fil", "bs": "sh", "hr": "sh", "sr": "sh"}  # Whisper's, and wordfreq's


@lru_cache(maxsize=1000)
def language_code(language: str) -> str:
    """Without a region or a script, which "en-US" has, and in two letters where "deu" has three."""
    code = language.lower().replace("_", "-").partition("-")[0]
    return langcodes.standardize_tag(code) if len(code) == 3 and langcodes.tag_is_valid(code) else code


@cache
def frequencies(language: str) -> dict[str, float]:
    """The frequency of each folded word. A language that wordfreq lacks has none."""
    language = OTHER_CODES.get(code := language_code(language), code)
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
    if not table:  # any word may then be a right one, so none counts as a likely mistake
        return ORDINARY_WORD
    return UNSEEN + UNSEEN_PER_CHARACTER * len(key)


def is_ordinary(key: str, language: str) -> bool:
    """Whether a folded phrase is also everyday words, as "Will", "IT" and "The Who" are."""
    words, table = key.split(), frequencies(language)
    if language == "en" and len(words) == 1:
        return key in _ordinary_words() or surprisal(key, table) < ALWAYS_ORDINARY
    return surprisal(key, table) < (ORDINARY_WORD if len(words) == 1 else ORDINARY_RUN)


def has_function_word(key: str, language: str) -> bool:
    """Whether one of a folded phrase's words is among the few dozen commonest, as "the" and "my" are."""
    return any(surprisal(word, frequencies(language)) < FUNCTION_WORD for word in key.split())


@cache
def _ordinary_words() -> frozenset[str]:
    return frozenset(files("earmark.phrases").joinpath("ordinary_words.txt").read_text().split())
