"""The words of a transcript, as the scorer counts them."""

import unicodedata

import regex

from earmark.phrases.folding import APOSTROPHES, UNSPACED

TITLES = {"mr": "mister", "mrs": "missus", "dr": "doctor", "st": "saint"}  # as LibriSpeech spells them
_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]+(?:'[\p{L}\p{N}\p{M}]+)*")
_STRAIGHT = str.maketrans(dict.fromkeys(APOSTROPHES, "'"))


def split_words(text: str) -> list[str]:
    """Lower-case words without punctuation. Accents count, and so does each character of an unspaced script."""
    if text.isascii() and text.isalpha():
        words = [text.lower()]
    else:
        words = _WORD.findall(UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFC", text).lower().translate(_STRAIGHT)))
    return [TITLES.get(word, word) for word in words]
