"""The server's own list, which follows its files, and a request's, which may come as a prompt."""

import re
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.io.storage import stamp
from earmark.phrases import PhraseList
from earmark.phrases.files.lines import COMMA
from earmark.phrases.folding import keys_of
from earmark.phrases.rarity import has_function_word

MAX_TERM_WORDS = 6
_LABEL = re.compile(r"^\s*[\w ]{1,30}:\s")  # such as "Glossary: "
_LAST_STOP = re.compile(r"(?<=[^.\s]{4})\.\s*$|。\s*$")  # and not that of "Inc." or "D.C."


class ListFiles:
    """A broken edit keeps the list that a file had, and is logged once."""

    def __init__(self, paths: Sequence[Path], format: str | None, log: Callable[[str], None]) -> None:
        self.format, self.log, self._reading = format, log, threading.Lock()
        self._stamps = {path: stamp(path) for path in paths}
        self._lists = {path: PhraseList.from_file(path, format) for path in paths}
        self._whole = sum(self._lists.values(), PhraseList())

    def current(self) -> PhraseList:
        with self._reading:
            for path, known in self._stamps.items():
                if path.is_fifo() or (now := stamp(path)) == known:
                    continue
                self._stamps[path] = now
                try:
                    self._lists[path] = PhraseList.from_file(path, self.format)
                except EarmarkError as error:
                    self.log(f"the list stays as it was: {error}")
                else:
                    self.log(f"{path}: read again, with {len(self._lists[path]):,} phrases")
                    self._whole = sum(self._lists.values(), PhraseList())
            return self._whole


def terms_of(prompt: str) -> list[str] | None:
    """The terms between a prompt's commas, or None if it is prose."""
    lines = _LAST_STOP.sub("", _LABEL.sub("", prompt)).splitlines()
    terms = [term.strip() for line in lines for term in COMMA.split(line) if term.strip()]
    words = [term.split() for term in terms]
    of_prose = sum(len(own) for term, own in zip(terms, words, strict=True) if _is_prose(term, own))
    if any(len(own) > MAX_TERM_WORDS for own in words) or 2 * of_prose > sum(map(len, words)):
        return None
    return terms


def _is_prose(term: str, words: list[str]) -> bool:
    """As "welcome to the show" is, and "Bank of America" is not."""
    has_no_name = len(words) > 1 and " ".join(word for word in words[1:] if word != "I").islower()
    return term[-1] in "?!" or (has_no_name and has_function_word(" ".join(keys_of(term)), "en"))
