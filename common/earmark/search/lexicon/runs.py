"""Finds exact runs of words, for a user's `keep` and `replaces`."""

from collections.abc import Iterator, Mapping, Sequence

from earmark.phrases.folding import POSSESSIVE, Word, join_keys


class WordRuns:
    """Folded keys, each with a value."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = values
        self.longest = max((len(key.split()) + key.count(POSSESSIVE) for key in values), default=0)

    def find(self, words: Sequence[Word]) -> Iterator[tuple[range, str]]:
        """Every run that is a key, from the left, and the longest first."""
        keys = [word.key for word in words] if self.values else []
        for first in range(len(keys)):
            for stop in range(min(first + self.longest, len(keys)), first, -1):
                if (value := self.values.get(join_keys(keys[first:stop]))) is not None:
                    yield range(first, stop), value
