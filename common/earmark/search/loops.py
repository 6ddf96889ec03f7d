"""Tells when a decoder has looped. A list can lead it to a place where it then loops by itself, without any reward."""

import zlib

MAX_COMPRESSION = 2.4  # the ratio above which Whisper's authors decode again


def is_loop(text: str) -> bool:
    written = text.encode(errors="replace")
    return len(written) > MAX_COMPRESSION * len(zlib.compress(written))
