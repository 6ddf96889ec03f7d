"""The judge's weights, as `python -m benchmarks.fit` prints them. They are fitted on LibriSpeech dev-other."""

from earmark.search.judge import Weights

# On wav2vec2-base-960h.
SPOTTER = Weights(
    constant=5.52,
    share=1.27,
    replaced_rarity=0.45,
    length=3.9,
    replaced_length=1.62,
    rarity=-0.4,
    commonness=-1.27,
    anchors=1.8,
    extra_words=-0.19,
    unchanged=0.52,
    support=1.26,
    distance=1.86,
    root_loss=2.6,
    joined=0.87,
    doubt=0.48,
)
# On whisper-tiny.en: which candidates to ask a decoder about, and what its answer is worth.
PROPOSER = Weights(
    constant=-0.87,
    share=0.7,
    replaced_rarity=0.46,
    length=2.51,
    rarity=-0.31,
    commonness=-0.88,
    anchors=1.34,
    extra_words=-1.62,
    unchanged=3.27,
    support=0.85,
    distance=3.22,
)
VERIFIER = Weights(
    constant=4.18,
    share=1.18,
    replaced_rarity=0.21,
    length=0.2,
    replaced_length=1.79,
    rarity=0.33,
    commonness=-1.02,
    anchors=2.1,
    extra_words=-0.77,
    unchanged=0.99,
    support=1.31,
    distance=1.91,
    loss=0.82,
)
# On the small hybrid model's transducer, whose losses owe less to a language model than Whisper's do.
TRANSDUCER = Weights(
    constant=6.84,
    share=1.31,
    replaced_rarity=0.48,
    length=5.68,
    rarity=-0.38,
    commonness=-1.67,
    anchors=1.66,
    extra_words=-2.09,
    unchanged=-0.2,
    support=1.09,
    distance=2.56,
    root_loss=2.29,
)
