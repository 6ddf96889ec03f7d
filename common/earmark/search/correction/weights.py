"""The judge's weights, as `python -m benchmarks.fit` prints them.

They are fitted on LibriSpeech dev-other, and on Wikipedia's names in synthesized speech.
"""

from typing import NamedTuple


class Weights(NamedTuple):
    """What a unit of each feature adds to the reward or the cost, in nats."""

    constant: float = 0.0
    share: float = 0.0  # ln of the phrase's share of the list
    replaced_rarity: float = 0.0
    length: float = 0.0  # ln of the phrase's characters: a long one seldom fits by chance
    replaced_length: float = 0.0
    rarity: float = 0.0  # of the words that it brings
    commonness: float = 0.0
    anchors: float = 0.0  # the square root of the rarity of the phrase's words that are already there
    extra_words: float = 0.0  # how many more words are replaced than written
    unchanged: float = 0.0  # the model wrote this very phrase
    support: float = 0.0  # the model wrote another rare phrase of the list, so the list is about this recording
    # The costs:
    distance: float = 0.0  # between the sounds
    root_loss: float = 0.0  # about the square root of the log-probability lost: models are too sure of themselves
    joined: float = 0.0  # CTC: the square root of the loss from dropping the boundaries between words
    doubt: float = 0.0  # CTC: the square root of the best path's own cost. Where that is high, much else fits too.


COSTS = frozenset({"distance", "root_loss", "joined", "doubt"})

# On wav2vec2-base-960h.
SPOTTER = Weights(
    constant=4.66,
    share=1.33,
    replaced_rarity=0.51,
    length=3.53,
    replaced_length=1.72,
    rarity=-0.33,
    commonness=-1.21,
    anchors=1.24,
    extra_words=-0.05,
    unchanged=-0.08,
    support=0.77,
    distance=2.3,
    root_loss=2.34,
    joined=1.04,
    doubt=0.59,
)
# On whisper-tiny.en: which candidates to ask a decoder about, and what its answer is worth.
PROPOSER = Weights(
    constant=-0.97,
    share=0.75,
    replaced_rarity=0.46,
    length=2.54,
    rarity=-0.27,
    commonness=-0.82,
    anchors=1.38,
    extra_words=-1.74,
    unchanged=3.22,
    support=0.71,
    distance=3.45,
)
VERIFIER = Weights(
    constant=7.19,
    share=1.31,
    replaced_rarity=0.33,
    length=0.69,
    replaced_length=1.58,
    rarity=0.21,
    commonness=-1.29,
    anchors=1.67,
    extra_words=-0.97,
    unchanged=-0.51,
    support=0.77,
    distance=2.55,
    root_loss=4.15,
)
# On the small hybrid model's transducer, whose losses owe less to a language model than Whisper's do.
TRANSDUCER = Weights(
    constant=5.6,
    share=1.47,
    replaced_rarity=0.52,
    length=5.54,
    rarity=-0.28,
    commonness=-1.54,
    anchors=1.6,
    extra_words=-2.52,
    unchanged=0.39,
    support=0.67,
    distance=2.83,
    root_loss=2.07,
)
