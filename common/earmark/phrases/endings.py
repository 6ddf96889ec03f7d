"""English endings that a phrase may be spoken with: "webhooks" is still the listed "webhook"."""

import re

ENDINGS = ("", "s", "ed", "ing")
NO_ENDING, PLURAL = 0, 1

_HISSES = re.compile(r"(?i)(?:[sxz]|[cs]h)$")
_CONSONANT_Y = re.compile(r"(?:^|\s)[a-z]*[b-df-hj-np-tv-z]y$")  # not in a name: "proxies", but "Kennedys"


def ending_of(word: str) -> int:
    """The one that a folded word seems to have, as its place in ENDINGS."""
    if len(word) < 3 or word.endswith(("ss", "'s")):
        return NO_ENDING
    return next((number for number, ending in enumerate(ENDINGS) if ending and word.endswith(ending)), NO_ENDING)


def inflect(phrase: str, number: int) -> str:
    """With one of ENDINGS, by the regular rules."""
    ending = ENDINGS[number]
    if ending in ("s", "ed") and _CONSONANT_Y.search(phrase):
        return phrase[:-1] + ("ies" if ending == "s" else "ied")
    if ending == "s":
        return phrase + ("es" if _HISSES.search(phrase) else "s")
    if ending == "ed" or (ending == "ing" and not phrase.endswith("ee")):
        return phrase.removesuffix("e") + ending
    return phrase + ending
