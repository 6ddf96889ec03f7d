"""The entries of a long English list whose spoken forms wait until a draft has their number.

"Relay XR-4821 250 mg" has a dozen forms, and those of a whole catalog would take gigabytes. No edit may change a
number, so only a draft with the digits 4821, however it has them, needs that entry's.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from earmark.phrases.meaning import DIGIT_HOMOPHONES
from earmark.phrases.spoken import number_words

MIN_WAITING = 2000  # entries. The forms of fewer take under half a second.
MAX_SHARING = 500  # entries with the same digits; for more, a draft would wait too long
MIN_DIGITS, MAX_DIGITS = 2, 8
_NUMBER, _NO_DIGIT = re.compile("[0-9]+"), re.compile("[^1-9]")


class Numbered:
    """Each is filed under the digits of its longest number. Zeros are left out, as most are not spoken."""

    def __init__(self, texts: Sequence[str], numbers: Sequence[int] = ()) -> None:
        """`numbers` are those of the texts that may wait."""
        by_digits = defaultdict(list)
        for number in numbers if len(numbers) >= MIN_WAITING else ():
            digits = max(_NUMBER.findall(texts[number].replace("0", "")), key=len, default="")
            by_digits[digits[:MAX_DIGITS]].append(number)
        self.by_digits = {
            digits: own for digits, own in by_digits.items() if len(digits) >= MIN_DIGITS and len(own) <= MAX_SHARING
        }
        self.entries = {number for own in self.by_digits.values() for number in own}
        self.longest = max((len(texts[number]) for number in self.entries), default=0)  # about a word a character

    def heard_in(self, words: Iterable[str]) -> tuple[str, ...]:
        """The digits under which any are filed that some folded words have."""
        runs = "".join(map(_digits_of, words)).split() if self.by_digits else []
        parts = {
            run[start : start + length]
            for run in runs
            for start in range(len(run))
            for length in range(MIN_DIGITS, MAX_DIGITS + 1)
        }
        return tuple(sorted(parts & self.by_digits.keys()))


def _digits_of(word: str) -> str:
    """A space for a word that ends a number."""
    if (value := number_words("en").get(word)) is not None:
        return _NO_DIGIT.sub("", str(value)) if value < 100 else ""
    digits = DIGIT_HOMOPHONES.get(word, word)
    return _NO_DIGIT.sub("", digits) if word == "and" or _NUMBER.search(digits) else " "
