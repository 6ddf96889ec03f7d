"""How a list may reach the first pass itself, by shallow fusion, a prompt or an adapter, and how that is kept safe.

By default none of these is on, and the first pass is the stock model's.
"""

import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from earmark.errors import EarmarkError
from earmark.phrases import PhraseList
from earmark.phrases.folding import keys_of
from earmark.search.biaser import Biaser
from earmark.search.correction.soundalike import sound_alike
from earmark.search.evidence import Evidence, is_speech

MAX_COMPRESSION, MIN_MEAN_LOG_PROB = 2.4, -1.0  # past either, Whisper's authors decode again
# Of the characters that are written without the list. A phrase in the place of misheard words loses fewer.
MAX_LOST_SHARE, MAX_LOST = 0.3, 12
ECHO_RUN = 6  # words in the prompt's own order. People do not speak a list alphabetically.


class Attempt(NamedTuple):
    """What one search made of one utterance."""

    result: Any
    text: str
    mean_log_prob: float = 0.0


def steers(biasers: Sequence[Biaser], takes_rewards: bool = True) -> bool:
    """Whether a search gets shallow fusion, which `verify=false` asks for in the place of correction."""
    wanted = any(biaser.searches and not biaser.options.verify for biaser in biasers)
    if wanted and not takes_rewards:
        raise EarmarkError("this decoder takes no rewards, so verify=false would ignore the list: leave it on")
    return wanted


def without_silent(biasers: Sequence[Biaser], evidence: Sequence[Evidence]) -> list[Biaser]:
    """A row with no speech gets no list, which would only put words into it."""
    vocabulary, options = biasers[0].vocabulary, biasers[0].options
    unlisted = Biaser(PhraseList(), vocabulary, options)
    return [biaser if is_speech(evidence, row, vocabulary) else unlisted for row, biaser in enumerate(biasers)]


def unless_misled(
    listed: Sequence[Attempt], decode_plainly: Callable[[], Sequence[Attempt]], biaser: Biaser, prompt: str = ""
) -> list[Attempt]:
    """The attempts that a list had a hand in, but with a plain one wherever it led the decoder astray.

    The K-step paper's form, which refunds nothing, is kept as published.
    """
    guards_rewards = biaser.options.refund

    def is_suspect(attempt: Attempt) -> bool:
        is_poor = attempt.mean_log_prob < MIN_MEAN_LOG_PROB or is_loop(attempt.text)
        return (guards_rewards and is_poor) or _may_echo(attempt.text, prompt)

    def is_misled(attempt: Attempt, plain: Attempt) -> bool:
        went_astray = is_loop(attempt.text) or _lost_speech(attempt.text, plain.text)
        return (guards_rewards and went_astray) or _echoes(attempt.text, plain.text, prompt)

    if not any(map(is_suspect, listed)):
        return list(listed)
    pairs = zip(listed, decode_plainly(), strict=True)
    return [plain if is_suspect(attempt) and is_misled(attempt, plain) else attempt for attempt, plain in pairs]


def is_loop(text: str) -> bool:
    return compression_ratio(text) > MAX_COMPRESSION


def compression_ratio(text: str) -> float:
    written = text.encode(errors="replace")
    return len(written) / len(zlib.compress(written))


def _lost_speech(text: str, plain: str) -> bool:
    """Each token costs a hypothesis something, so one paid phrase and an early end can beat a whole sentence."""
    return len(plain) - len(text) > max(MAX_LOST, MAX_LOST_SHARE * len(plain)) and not is_loop(plain)


def _may_echo(text: str, prompt: str) -> bool:
    """Whether an answer has no words but the prompt's, or recites a run of it."""
    said, given = keys_of(text), keys_of(prompt)
    return bool(prompt) and (set(said) <= set(given) or not _runs(said).isdisjoint(_runs(given)))


def _echoes(text: str, plain: str, prompt: str) -> bool:
    """A name alone is a fair answer, if the model hears something like it without the prompt too."""
    return _may_echo(text, prompt) and not sound_alike(" ".join(keys_of(text)), " ".join(keys_of(plain)))


def _runs(words: list[str]) -> set[tuple[str, ...]]:
    return {tuple(words[i : i + ECHO_RUN]) for i in range(len(words) - ECHO_RUN + 1)}
