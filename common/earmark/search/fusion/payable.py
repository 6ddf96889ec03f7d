"""The parts of a list that shallow fusion pays for. A beam has no judge after it, so what is paid gets written.

A phrase is cut at its numbers, lone letters and negations, or a reward that only "hepatitis C" may keep would pay for
the "C". It is cut at its everyday words too, and one that has no others earns little.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from earmark.phrases.folding import UNSPACED
from earmark.phrases.meaning import carries_meaning
from earmark.phrases.rarity import COMMON
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.trie import Trie, build_word_trie

# The most that a part earns, in nats: at COMMON and below, and for each nat by which its rarest word is rarer.
LITTLE, PER_RARITY = 1.0, 1.2


class Payable(NamedTuple):
    """One entry for each key of the trie."""

    trie: Trie
    keys: list[str]
    shares: np.ndarray
    limits: np.ndarray


def payable(index: Index) -> Payable:
    best: dict[str, tuple[float, float]] = {}
    for form, share in enumerate((index.even_share + index.favors(np.arange(len(index.forms)))).tolist()):
        for key, rarity in parts_of(index, form):
            other_share, other_rarity = best.get(key, (share, rarity))
            best[key] = max(share, other_share), max(rarity, other_rarity)
    shares, rarities = np.array([*best.values()]).reshape(-1, 2).T
    trie = build_word_trie(best)
    return Payable(trie, list(best), shares, LITTLE + PER_RARITY * np.maximum(rarities - COMMON, 0))


def parts_of(index: Index, form: int) -> Iterator[tuple[str, float]]:
    """Each part's key, and the rarity of its rarest word."""
    key, own_key = index.keys[form], index.keys[index.owners[form]]
    rarities = [None if carries_meaning(word, index.language) else index.surprisal(word) for word in key.split()]
    if key and None not in rarities and (key != own_key or UNSPACED.match(key)):
        # "cube control" stands for a rare word, and so do common characters in a script without spaces.
        words = [own_key.replace(" ", "")] if UNSPACED.match(own_key) else own_key.split() or [key]
        yield key, max(map(index.surprisal, words))
        return
    least = COMMON if max(filter(None, rarities), default=0) > COMMON else 0
    pairs = [(word, rarity or 0.0) for word, rarity in zip(key.split(), rarities, strict=True)]
    for is_paid, run in groupby(pairs, lambda pair: pair[1] > least):
        if is_paid:
            paid, of_words = zip(*run, strict=True)
            yield " ".join(paid), max(of_words)
