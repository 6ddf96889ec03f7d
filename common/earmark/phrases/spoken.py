"""Ways to say a phrase that is not written as it sounds, such as "GPT-4", "AT&T" or "Dvořák".

Numbers are read in the list's language. Symbols, letters and titles are read in English only.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import islice, product

import regex

from earmark.phrases.folding import fold_all

MAX_SPELLED = 5  # capitals in a row that may be read letter by letter
NUMBER_STYLES, LETTER_STYLES = 5, 3  # the most readings of a number, and of some capitals
MAX_DIGITS = 12  # a longer number is only read digit by digit
LETTERS = dict(
    zip(
        "abcdefghijklmnopqrstuvwxyz",
        [
            *("ay", "bee", "see", "dee", "ee", "ef", "jee", "aitch", "eye", "jay", "kay", "el", "em", "en", "oh"),
            *("pee", "cue", "ar", "es", "tee", "you", "vee", "double you", "ex", "why", "zee"),
        ],
        strict=True,
    )
)
SYMBOLS = {"&": "and", "+": "plus", "#": "sharp", "@": "at", "%": "percent", ".": "dot"}
TITLES = {"Dr": "doctor", "Mr": "mister", "Mrs": "missus", "St": "saint", "Mt": "mount", "Jr": "junior"}
ROMAN = {numeral: n for n, numeral in enumerate(["II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI"], 2)}
# How an English ear hears the spelling of names from Irish, the Slavic languages, Spanish, German and Turkish.
FOREIGN = {
    r"ia(?=[bm]h)|aoi": "ee",
    r"[bm]h": "v",
    r"\bsio": "shi",
    r"\bse(?=[aá])": "sh",
    r"án": "awn",
    r"[šşśș]|sz": "sh",
    r"[čć]|cz": "ch",
    r"ř": "rzh",
    r"[žż]": "zh",
    r"ł": "w",
    r"ñ": "ny",
    r"ç": "s",
    r"é\b": "ay",
    r"[öø]": "er",
    r"ğ": "",
}
_FOREIGN_NAME = r"[A-Z][a-z]*(?:[aeiou][bm]h|aoi|[cs]z)|[CS]z"  # one that shows it without accents

# Text in which nothing matches is read as it is written. Almost every entry of a long list is.
_SPECIAL = re.compile(rf"[0-9&+#@%.\u00c0-\u024f]|[A-Z](?![a-z])|[a-z][A-Z]|{_FOREIGN_NAME}")
_NUMBERED = re.compile("[0-9]|[IVX]$")
_PLAIN = bytes(range(ord("a"), ord("z") + 1)) + b" '-\n"
_PIECE = regex.compile(
    r"[0-9]+(?:st|nd|rd|th)\b|[0-9]+(?:,[0-9]{3}\b)*|\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{M}']+|[&+#@%]|\.(?=\w)"
)


def with_spoken_forms(texts: Sequence[str]) -> list[int]:
    """The numbers of the texts that may be said otherwise than they are written."""
    if not "\n".join(texts).encode(errors="replace").translate(None, _PLAIN):
        return []
    return [number for number, text in enumerate(texts) if _SPECIAL.search(text)]


def pieces_of(text: str) -> list[str]:
    """Its words, with those that are run together taken apart: "GStreamer" has "G" and "Streamer"."""
    return _PIECE.findall(text)


def casings(form: str) -> list[str]:
    """How a cased model might write a form: as the user did, and as a name."""
    return list(dict.fromkeys([form, " ".join(word.capitalize() for word in form.split())]))


def spoken_forms(text: str, language: str = "en") -> list[str]:
    """The forms of a text other than itself. One form reads all its numbers alike, and all its capitals."""
    english = language == "en"
    by_word = (_readings(word, place > 0, language) for place, word in enumerate(text.split()))
    by_style = islice(zip(*filter(None, by_word), strict=True), None if _NUMBERED.search(text) else LETTER_STYLES)
    forms = [" ".join(words) for words in dict.fromkeys(by_style)]
    if english and (not text.isascii() or re.search(_FOREIGN_NAME, text)):
        heard = text.lower()
        for spelling, sound in FOREIGN.items():
            heard = re.sub(spelling, sound, heard)
        forms.append(heard)
    own, *keys = fold_all([text, *forms])
    distinct = dict(zip(reversed(keys), reversed(forms), strict=True))
    return [distinct[key] for key in dict.fromkeys(keys) if key not in (own, "")]


@lru_cache(maxsize=20_000)
def _readings(word: str, follows_another: bool, language: str) -> tuple[str, ...]:
    """A word in each style of reading numbers and, within that, letters. A mere mark has none."""
    pieces = [""] * follows_another + pieces_of(word)
    places = range(follows_another, len(pieces))
    if len(places) == 1 and pieces[-1].istitle() and len(pieces[-1]) > 3:  # a name, as most of a list's words are
        return (pieces[-1],) * (NUMBER_STYLES * LETTER_STYLES)
    styles = product(range(NUMBER_STYLES), range(LETTER_STYLES)) if places else ()
    return tuple(" ".join(_read(pieces, i, *style, language) for i in places) for style in styles)


def _read(pieces: Sequence[str], i: int, number_style: int, letter_style: int, language: str) -> str:
    piece = pieces[i]
    before, after = "".join(pieces[max(i - 2, 0) : i]), "".join(pieces[i + 1 : i + 2])
    if piece[0].isdigit():
        readings = _numbers(piece.replace(",", ""), language)
        is_fraction = re.search(r"[0-9]\.$", before) and number_style < 2
        return readings[-1 if is_fraction else number_style % len(readings)]
    if language != "en":
        return piece
    if piece == "." and before[-1:].isdigit() and after.isdigit():
        return "point"
    if piece == "." and i and len(pieces[i - 1]) == len(after) == 1:
        return ""  # as in U.S.A.
    if piece in ROMAN and i and number_style in (1, 2):
        return _numbers(str(ROMAN[piece]), "en")[0] if number_style == 1 else f"the {_words(ROMAN[piece], 'en', True)}"
    if piece.isascii() and piece.isalpha() and (len(piece) == 1 or (piece.isupper() and len(piece) <= MAX_SPELLED)):
        return (piece, " ".join(piece), " ".join(LETTERS[letter] for letter in piece.lower()))[letter_style]
    return SYMBOLS.get(piece) or TITLES.get(piece, piece)


@lru_cache(maxsize=10_000)
def _numbers(digits: str, language: str) -> list[str]:
    """The readings of a number, with the one digit by digit last."""
    if not digits.isdigit():
        return [_words(int(digits[:-2]), language, ordinal=True) if len(digits) <= MAX_DIGITS else digits]
    zero = "oh" if language == "en" else _words(0, language)
    singly = " ".join(_words(int(digit), language) if digit != "0" else zero for digit in digits)
    if len(digits) > MAX_DIGITS or (digits[0] == "0" and len(digits) > 1):
        return [singly]
    whole = _words(int(digits), language).replace(",", "")
    readings = [whole.replace(" and ", " "), whole]
    if language == "en" and len(digits) in (3, 4):  # seven forty-seven, nineteen oh five
        last_two = "hundred" if digits.endswith("00") else _numbers(digits[-2:], "en")[0]
        readings.append(f"{_words(int(digits[:-2]), 'en')} {last_two}")
    return [*dict.fromkeys(readings), singly]


@cache
def number_words(language: str) -> dict[str, int]:
    """The value of each folded word that is a number by itself. In English, ordinals count too."""
    values = [*range(100), 100, 1000, 10**6, 10**9]
    kinds = (False, True) if language == "en" else (False,)
    spelled = [(_words(value, language, ordinal), value) for value in values for ordinal in kinds]
    keys = [key.split() for key in fold_all([words for words, _ in spelled])]
    # "twenty five" is two numbers, but "one hundred" is how a library says "hundred".
    return {key[-1]: value for key, (_, value) in zip(keys, spelled, strict=True) if len(key) == 1 or value >= 100}


def _words(number: int, language: str, ordinal: bool = False) -> str:
    import num2words  # it loads every language, which most lists never need

    known = language in num2words.CONVERTER_CLASSES
    return num2words.num2words(number, lang=language, ordinal=ordinal) if known else str(number)
