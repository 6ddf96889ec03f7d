"""Drafts with posteriors made by hand."""

import numpy as np

from earmark.search.evidence.ctc import CtcEvidence
from earmark.search.lexicon.vocabulary import Vocabulary

LETTERS = [*" abcdefghijklmnopqrstuvwxyz'", "<blank>"]
PIECES = [*"▁abcdefghijklmnopqrstuvwxyz'", "▁the", "▁gra", "gra", "van", "fan", "▁a", "The", ".", "<blank>"]


def drafts_of(*heard, tokens=LETTERS):
    """Each text is written with little doubt, and any other token is about 9 nats away."""
    vocabulary, blank, rows = Vocabulary.of(tokens), len(tokens) - 1, []
    for text in heard:
        path = [blank, *(label for token in vocabulary.spell(text) for label in (token, blank))]
        rows.append(np.full((len(path), len(tokens)), -9.0, np.float32))
        rows[-1][range(len(path)), path] = -0.03
    evidence = CtcEvidence(lambda: rows, blank)
    return [evidence.greedy_draft(vocabulary, row) for row in range(len(rows))]
