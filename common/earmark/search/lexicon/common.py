"""The commonest words of a language. Those that are not listed are a phrase's rivals for the same sound."""

from functools import cache, cached_property
from itertools import islice

import numpy as np

from earmark.phrases.rarity import frequencies
from earmark.search.lexicon.trie import Trie, build_word_trie

COUNT = 70_000  # past these, most of wordfreq's English entries are names and misspellings


class CommonWords:
    def __init__(self, language: str) -> None:
        table = frequencies(language)
        self.keys = list(islice(filter(str.isalpha, table), COUNT))
        self.surprisals = -np.log([table[key] for key in self.keys])

    @cached_property
    def trie(self) -> Trie:
        return build_word_trie(self.keys)


common_words = cache(CommonWords)
