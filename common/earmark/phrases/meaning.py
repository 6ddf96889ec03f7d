"""What no edit may change or add, however well it fits the audio: numbers, signs, lone letters and negations."""

import re
from functools import cache, lru_cache

import regex
from rapidfuzz.distance import LCSseq, Levenshtein

from earmark.phrases.folding import find_words, keys_of
from earmark.phrases.rarity import frequencies
from earmark.phrases.sounds import pronounce
from earmark.phrases.spoken import LETTERS, ROMAN, number_words

# Folded. English ones count in every language, since English terms turn up in all of them.
NEGATIONS = {
    "en": "no not never none nor neither nobody nothing nowhere without cannot non",
    "de": "nein nicht nichts nie niemals niemand kein keine keinem keinen keiner keines ohne weder",
    "es": "ni nunca jamas nada nadie ningun ninguna ninguno sin tampoco",
    "fr": "ne pas ni jamais rien aucun aucune sans",
    "it": "ne mai niente nulla nessun nessuna nessuno senza",
    "nl": "nee niet niets nooit niemand geen zonder",
    "pl": "nie ani nigdy nic nikt bez",
    "pt": "nao nem nunca jamais nada ninguem nenhum nenhuma sem",
    "ru": "не нет ни никогда ничего никто без",
    "zh": "不 没 沒 无 無 非 未",
}
NEGATING_PREFIXES = ("a", "an", "anti", "dis", "il", "im", "in", "ir", "non", "un")
OPPOSITE_PREFIXES = [
    *("hyper hypo", "inter intra", "intra extra", "endo exo", "macro micro", "over under", "pre post"),
    *("sub super", "ab ad", "in ex", "im ex", "in de", "en de", "tachy brady"),
]
MIN_STEM = 5  # letters. "typical" has an opposite in "atypical", but "bout" has none in "about".
SIGN_WORDS = {"minus": "-", "negative": "-", "plus": "+", "percent": "%", "sharp": "#"}
DIGIT_HOMOPHONES = {"oh": "0", "o": "0", "won": "1", "to": "2", "too": "2", "for": "4", "fore": "4", "ate": "8"}

_SIGN = regex.compile(r"(?<!\w)[-−–](?=\.?\d)|[+±<>≤≥%#\p{Sc}]|\p{L}+")
_NUMBER_OR_WORD = regex.compile(r"\d+(?:[.,:/]\d+)*|[\p{L}\p{M}]+")
_DIGIT_OR_SIGN = regex.compile(r"[\d+%#\p{Sc}]")
_THOUSANDS = re.compile(r",(?=\d{3}(?!\d))")


def keeps_meaning(drafted: str, phrase: str, form: str, language: str) -> bool:
    """Whether a phrase may take the place of some text. `form` is the way of saying it that was heard there."""
    return (
        _signs(drafted) == _signs(phrase)
        and _keeps_numbers(drafted, form, language)
        and _keeps_letters(drafted, phrase, form)
        and _keeps_negations(keys_of(drafted), keys_of(form), language)
        and not _may_be_opposite(keys_of(drafted), keys_of(form), language)
    )


def is_number_word(key: str, language: str) -> bool:
    return key in number_words(language)


def carries_meaning(key: str, language: str) -> bool:
    """Whether a folded word is, or has in it, a number, a sign, a lone letter or a negation."""
    is_letter = len(key) == 1 and key.lower() != key.upper()
    is_number = is_number_word(key, language) or key.upper() in ROMAN or bool(_DIGIT_OR_SIGN.search(key))
    return is_letter or is_number or key in SIGN_WORDS or _is_negation(key, language)


def _signs(text: str) -> list[str]:
    found = (SIGN_WORDS.get(part.lower(), "") if part.isalpha() else part for part in _SIGN.findall(text))
    return [sign.replace("−", "-").replace("–", "-") for sign in found if sign]


def _keeps_numbers(drafted: str, form: str, language: str) -> bool:
    """The same digits in the same order. A word that sounds like a digit, as in "log for J", may stand in its place."""
    old, new = _numbers(drafted, language), _numbers(form, language)
    same_places = _opens_and_closes_with_number(drafted, language) == _opens_and_closes_with_number(form, language)
    pattern = "".join(
        re.escape(digits) if is_certain else f"(?:{digits})?" for digits, is_certain in old if is_certain or same_places
    )
    readings = ("".join(digits for digits, is_certain in new if is_certain or guess) for guess in (False, True))
    return any(re.fullmatch(pattern, reading) for reading in readings)


def _opens_and_closes_with_number(text: str, language: str) -> list[bool]:
    parts = _NUMBER_OR_WORD.findall(text)
    return [bool(_numbers(part, language)) for part in parts[:1] + parts[-1:]]


@lru_cache(maxsize=10_000)
def _numbers(text: str, language: str) -> list[tuple[str, bool]]:
    """Each number as digits, and whether it is certainly one."""
    words, parts, found = number_words(language), _NUMBER_OR_WORD.findall(text), list[tuple[str, bool]]()
    tens = 0  # of the word before, if a unit could join it: "twenty five"
    for part in parts:
        key = "".join(keys_of(part))
        value = words.get(key) if part.isalpha() else None
        if value is not None and tens and 0 < value < 10:
            found[-1] = (str(tens + value), True)
        elif value is not None:
            found.append((str(value) if value < 100 else f"<{value}>", True))  # "two hundred" is not 2100
        elif part[0].isdigit():
            found.append((_THOUSANDS.sub("", part), True))
        elif part in ROMAN or (len(part) > 2 and part.upper() in ROMAN):
            found.append((str(ROMAN[part.upper()]), True))
        elif key == "point" and found:
            found.append((".", True))
        elif language == "en" and key in DIGIT_HOMOPHONES:
            found.append((DIGIT_HOMOPHONES[key], False))
        tens = value if value and value in range(20, 100, 10) else 0
    return found


def _keeps_letters(drafted: str, phrase: str, form: str) -> bool:
    """A lone letter may join a phrase that has it there, as in "G streamer", but is never dropped or made up."""
    old, new = keys_of(drafted), keys_of(form)
    if old == keys_of(phrase):
        return True
    places = LCSseq.editops("".join(old), "".join(new)).as_matching_blocks()
    kept = {block.a + i for block in places for i in range(block.size)}
    lone, position = _lone_letters(drafted), 0
    for number, key in enumerate(old):
        neighbors = old[:number][-1:] + old[number + 1 :][:1]
        is_spelled_out = any(len(other) == 1 or other.isdigit() for other in neighbors)
        swallows_pronoun = key == "i" and key not in keys_of(phrase) and not is_spelled_out  # "I am" is not IAM
        if key in lone and (position not in kept or swallows_pronoun):
            return False
        position += len(key)
    return "".join(old) == "".join(new) or all(_is_spoken(letter, drafted) for letter in _lone_letters(phrase))


def _lone_letters(text: str) -> list[str]:
    """Those of alphabets that have capitals. A small "a" is the article."""
    letters = (text[word.start : word.stop] for word in find_words(text) if len(word.key) == 1)
    return [keys_of(letter)[0] for letter in letters if letter.lower() != letter.upper() and letter != "a"]


def _is_spoken(letter: str, drafted: str) -> bool:
    """Whether a text has a letter alone, by its name, or within something like "H264"."""
    names = pronounce([LETTERS.get(letter, letter)])
    for word in find_words(drafted):
        written = drafted[word.start : word.stop]
        is_code = written.isupper() or any(map(str.isdigit, written))
        if word.key == letter or (is_code and letter in word.key) or pronounce([word.key]) == names:
            return True
    return False


def _keeps_negations(old: list[str], new: list[str], language: str) -> bool:
    def negations(keys: list[str]) -> list[str]:
        return [key for key in keys if _is_negation(key, language)]

    def negates(words: list[str], others: list[str]) -> bool:
        """Whether one of the words is another with a negating prefix."""
        stems = {other for other in others if len(other) >= MIN_STEM} - set(words)
        return any(prefix + stem in words for stem in stems for prefix in NEGATING_PREFIXES)

    return negations(old) == negations(new) and not negates(old, new) and not negates(new, old)


def _may_be_opposite(old: list[str], new: list[str], language: str) -> bool:
    """Whether the draft is spelled as nearly like a new word's opposite: "hyvotention" is not "hypertension"."""
    drafted = "".join(old)
    for place, word in enumerate(new):
        for opposite in () if word in old else _opposites(word, language):
            other = "".join([*new[:place], opposite, *new[place + 1 :]])
            if Levenshtein.distance(drafted, other) <= Levenshtein.distance(drafted, "".join(new)):
                return True
    return False


@lru_cache(maxsize=10_000)
def _opposites(word: str, language: str) -> list[str]:
    """The known words that differ from a known one by a negating or an opposite prefix."""
    table = frequencies(language)
    pairs = [*(("", prefix) for prefix in NEGATING_PREFIXES), *map(str.split, OPPOSITE_PREFIXES)]
    swaps = [(own, other) for pair in pairs for own, other in (pair, pair[::-1]) if word.startswith(own)]
    found = (other + word[len(own) :] for own, other in swaps if len(word) - len(own) >= MIN_STEM)
    return [opposite for opposite in found if opposite in table and word in table]


def _is_negation(key: str, language: str) -> bool:
    return key in _negations(language) or key.endswith("n't")


@cache
def _negations(language: str) -> frozenset[str]:
    return frozenset(f"{NEGATIONS['en']} {NEGATIONS.get(language, '')}".split())
