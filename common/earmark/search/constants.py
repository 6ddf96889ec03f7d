"""The judge's weights."""

from earmark.search.judge import Weights

SPOTTER = Weights(5.0, 0.85, 0.3, 4.6, -0.3, -1.0, 0, 0.8, 1.3, 1.43, 1.97, 0.0, 0.45, 0)
PROPOSER = Weights(1.0, 0.8, 0.3, 4.0, -0.3, -0.5, 0, 0, 0, 3.0)
VERIFIER = SPOTTER
