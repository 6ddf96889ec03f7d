"""Tells when a list has led a decoder astray: into a loop, or to a short hypothesis that leaves speech out."""

import zlib

MAX_COMPRESSION, MIN_MEAN_LOG_PROB = 2.4, -1.0  # past either, Whisper's authors decode again
# Of the characters that are written without the list. A phrase in the place of misheard words loses fewer.
MAX_LOST_SHARE, MAX_LOST = 0.3, 12


def is_loop(text: str) -> bool:
    written = text.encode(errors="replace")
    return len(written) > MAX_COMPRESSION * len(zlib.compress(written))


def is_doubtful(text: str, mean_log_prob: float) -> bool:
    """Whether a biased hypothesis should be held against an unbiased one."""
    return mean_log_prob < MIN_MEAN_LOG_PROB or is_loop(text)


def went_astray(biased: str, plain: str) -> bool:
    """Each token costs a hypothesis something, so one paid phrase and an early end can beat a whole sentence."""
    lost = len(plain) - len(biased)
    return is_loop(biased) or (lost > max(MAX_LOST, MAX_LOST_SHARE * len(plain)) and not is_loop(plain))
