"""A steered beam as a further source of candidates. It is kept here to show that it does not pay for its time."""

import numpy as np
from rapidfuzz.distance import Levenshtein

from earmark.integration.pieces import Piece
from earmark.search.biaser import Biaser, correct
from earmark.search.correction.candidates import Candidates
from earmark.search.correction.draft import Draft
from earmark.search.correction.respell import find_phrases
from earmark.search.lexicon.index import Index

BREADTH = 2.0  # so that the further candidates are not pruned for the sound-alikes' sake

Drafts = list[tuple[Piece, Draft]]


def correct_with_differences(plain: Drafts, steered: Drafts, biaser: Biaser) -> str:
    whole = Draft.of([token for _, draft in steered for token in draft.tokens], biaser.vocabulary)

    def propose(draft: Draft, index: Index) -> Candidates:
        own = draft.evidence[0].propose(draft, index, 0.0, 1.0)
        rows = {*zip(own.first.tolist(), own.stop.tolist(), own.form.tolist(), strict=True)}
        rows |= _differences(draft, whole, index)
        return Candidates.from_rows(draft, index, np.array(sorted(rows)).reshape(-1, 3))

    corrections = correct([draft for _, draft in plain], [biaser] * len(plain), breadth=BREADTH, propose=propose)
    return " ".join(correction.transcript().text for correction in corrections)


def _differences(plain: Draft, steered: Draft, index: Index) -> set[tuple[int, int, int]]:
    """Each phrase of the steered draft, on every run of the plain words that lie between its unchanged neighbors."""
    same = Levenshtein.opcodes(steered.keys, plain.keys).as_matching_blocks()
    places = {block.a + i: block.b + i for block in same for i in range(block.size)}
    rows = set()
    for words, wording in find_phrases(steered.reading.text, steered.reading.words, index, ()):
        form = index.texts.index(wording.phrase)
        start = max((place + 1 for word, place in places.items() if word < words.start), default=0)
        end = min((place for word, place in places.items() if word >= words.stop), default=len(plain))
        rows |= {(first, stop, form) for first in range(start, end) for stop in range(first + 1, end + 1)}
    return rows
