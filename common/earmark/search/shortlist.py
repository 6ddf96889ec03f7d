"""The few phrases of a list that a recording may hold, from one pass of the spotter with wide limits."""

import numpy as np

from earmark.search import judge, spotter
from earmark.search.constants import SPOTTER
from earmark.search.draft import Draft
from earmark.search.index import Index

# On dev-other with 1,000 distractors, these keep just under ten phrases an utterance.
MIN_GAIN, EXTRA_LOSS = -7.3, 10.0
MAX_KEPT = 30  # of one stretch of audio, which Whisper's prompt can hold


def shortlist(posteriors: spotter.Posteriors, index: Index) -> list[int]:
    """Their numbers in the list, likeliest first."""
    draft = Draft(posteriors.reading, index)
    if not len(draft):
        return []
    max_losses = np.full(len(draft), spotter.MAX_LOSS + EXTRA_LOSS - spotter.LOSS_PER_CROWDING * index.crowding)
    candidates, features = spotter.propose(posteriors, draft, max_losses, any_sound=True)
    gains, best = judge.gains(features, SPOTTER, 1.0), dict[int, float]()
    for form, gain in zip(candidates.form.tolist(), gains.tolist(), strict=True):
        for owner in index.owners[index.twins.get(form, [form])].tolist() if gain > MIN_GAIN else ():
            best[owner] = max(gain, best.get(owner, gain))
    return sorted(best, key=lambda owner: (-best[owner], index.texts[owner]))[:MAX_KEPT]
