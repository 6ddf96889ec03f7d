"""An article's sentences, in words that can be spoken and that a model can write."""

import re
from collections.abc import Collection, Iterator

import pysbd
from num2words import num2words

from earmark.phrases.folding import APOSTROPHES

MIN_WORDS, MAX_WORDS = 4, 45  # about 1 to 20 s
_NUMBER = re.compile(
    r"(?<![\w.])([$£]?)(\d{1,3}(?:,\d{3}){1,3}|\d{1,9})(\.\d+)?(st|nd|rd|th|s)?(?![\w:])( [mb]illion)?(%?)"
)
_SILENT = str.maketrans(
    {
        **dict.fromkeys('"“”()[]', ""),
        **dict.fromkeys("-–—/", " "),
        **dict.fromkeys(APOSTROPHES, "'"),
        ";": ",",
        ":": ",",
    }
)


def split_sentences(text: str) -> Iterator[str]:
    """With numbers spelled out, and no punctuation that is not spoken or a pause."""
    segmenter = pysbd.Segmenter()
    for paragraph in text.splitlines():
        for sentence in segmenter.segment(paragraph):
            words = _NUMBER.sub(_spell, sentence).replace("&", "and").translate(_SILENT).split()
            if MIN_WORDS <= len(words) <= MAX_WORDS and words[-1][-1] in ".?!":
                yield " ".join(words)


def as_written(sentence: str, characters: Collection[str]) -> str | None:
    """As a model with these characters would write it, or None if it cannot."""
    text = sentence if "A" in characters and "a" in characters else sentence.lower()
    text = re.sub(r"[.,?!]", lambda mark: mark.group() if mark.group() in characters else " ", text)
    text = " ".join(word.strip("'") for word in text.split() if word.strip("'"))
    return (
        text
        if all(character == " " or character in characters for character in text) and not re.search(r"\d", text)
        else None
    )


def _spell(match: re.Match[str]) -> str:
    currency, whole, fraction, ending, scale, percent = match.groups("")
    number = int(whole.replace(",", ""))
    is_year = len(whole) == 4 and 1100 <= number < 2100 and not (currency or fraction or percent)
    words = num2words(number, to="ordinal" if len(ending) == 2 else "year" if is_year else "cardinal").replace(",", "")
    words = re.sub(r"y$", "ie", words) + "s" if ending == "s" else words
    digits = ["point", *(num2words(int(digit)) for digit in fraction[1:])] if fraction else []
    unit = "percent" if percent else {"$": "dollars", "£": "pounds", "": ""}[currency]
    return " ".join(filter(None, [words, *digits, scale.strip(), unit]))
