"""Why a phrase was not written, and what would have made it win. Each remedy is tried before it is named."""

import math
from pathlib import Path
from typing import NamedTuple

from earmark.phrases import Phrase, PhraseList
from earmark.phrases.folding import find_words
from earmark.recognizer import Recognizer
from earmark.search.probe import Miss, probing
from earmark.transcript import Transcript

TRIED_WEIGHTS = 5  # each three times the last
MAX_WEIGHT = 1e6


class Explanation(NamedTuple):
    miss: Miss
    time: float | None
    weight: float | None
    sounds_like: str | None


def explain_miss(recognizer: Recognizer, audio: Path, phrases: PhraseList, phrase: Phrase) -> Explanation | None:
    """For a phrase of the list. None if the model wrote nothing that it could have replaced."""
    closest: tuple[Miss, Transcript] | None = None
    with probing(phrase.text) as probe:
        for piece in recognizer.pieces(audio, phrases):
            if probe.misses and (not closest or max(probe.misses) > closest[0]):
                closest = max(probe.misses), piece
            probe.misses.clear()
    if not closest:
        return None
    miss, piece = closest

    def wins(entry: Phrase) -> bool:
        return any(match.phrase == phrase.text for match in recognizer.transcribe(audio, phrases + entry).matches)

    least = math.ceil(phrase.weight * max(miss.factor, 1.5))
    weights = (weight for step in range(TRIED_WEIGHTS) if (weight := least * 3**step) <= MAX_WEIGHT)
    weight = next((weight for weight in weights if wins(Phrase(phrase.text, weight))), None)
    heard = " ".join(miss.heard.lower().split())
    return Explanation(
        miss, _time(miss, piece), weight, heard if wins(Phrase(phrase.text, phrase.weight, [heard])) else None
    )


def _time(miss: Miss, piece: Transcript) -> float | None:
    """Of the same word in the final transcript, or else of the one in its place."""
    key = find_words(miss.heard)[0].key
    places = [i for i, word in enumerate(piece.words) if any(part.key == key for part in find_words(word.text))]
    place = min(places or range(len(piece.words)), key=lambda i: abs(i - miss.word), default=None)
    return None if place is None else piece.words[place].start
