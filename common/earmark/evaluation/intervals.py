"""Bootstrap intervals over utterances (Bisani and Ney 2004)."""

from collections.abc import Sequence

import numpy as np

from earmark.evaluation.metrics import RATES, Tally

DRAWS = 2000


def interval(tallies: Sequence[Tally], rate: str, baseline: Sequence[Tally] | None = None) -> tuple[float, float]:
    """The 95% interval of a rate in percent, or of its difference from a baseline's on the same utterances."""
    errors, totals = (np.array([getattr(tally, count) for tally in tallies]) for count in RATES[rate])
    if baseline is not None:
        errors = errors - [getattr(tally, RATES[rate][0]) for tally in baseline]
    random = np.random.default_rng(0)
    draws = (random.integers(len(errors), size=len(errors)) for _ in range(DRAWS))
    low, high = np.percentile([100 * errors[drawn].sum() / max(totals[drawn].sum(), 1) for drawn in draws], [2.5, 97.5])
    return float(low), float(high)
