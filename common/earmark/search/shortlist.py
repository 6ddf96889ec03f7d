"""The few phrases of a list that a recording may hold, from a CTC head's candidates under wide limits."""

import numpy as np

from earmark.errors import EarmarkError
from earmark.options import Options
from earmark.search.biaser import Biaser, examine
from earmark.search.correction.draft import Draft
from earmark.search.evidence.ctc import CtcEvidence

# On dev-other with 1,000 distractors, these keep about ten phrases an utterance.
MIN_GAIN, BREADTH = -5.5, 2.25
MAX_KEPT = 30  # of one stretch of audio, which Whisper's prompt can hold


def shortlist(draft: Draft, biaser: Biaser) -> list[int]:
    """Their numbers in the list, likeliest first. Even a phrase that sounds unlike the draft's words may be kept."""
    heads = [evidence for evidence in draft.evidence if isinstance(evidence, CtcEvidence)]
    if not heads:
        raise EarmarkError("a shortlist needs a model with a CTC head, or Qwen3-Omni")
    greedy = heads[0].greedy_draft(draft.vocabulary, draft.row)
    at_default_strength = Biaser(biaser.phrases, biaser.vocabulary, Options(language=biaser.options.language))
    candidates = examine([greedy], [at_default_strength], BREADTH)[0]
    if not len(candidates):
        return []
    index, best = candidates.index, dict[int, float]()
    gains = np.where(candidates.is_unchanged, np.maximum(candidates.gain, 0), candidates.gain)  # by the screen
    for form, gain in zip(candidates.form[gains > MIN_GAIN].tolist(), gains[gains > MIN_GAIN].tolist(), strict=True):
        for owner in index.owners[np.array(index.twins.get(form, [form]))].tolist():
            best[owner] = max(gain, best.get(owner, gain))
    return sorted(best, key=lambda owner: (-best[owner], index.texts[owner]))[:MAX_KEPT]
