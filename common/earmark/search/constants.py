"""The judge's weights, as `python -m benchmarks.fit` prints them. They are fitted on LibriSpeech dev-other."""

from earmark.search.judge import Weights

# On wav2vec2-base-960h.
SPOTTER = Weights(
    constant=3.41,
    share=1.14,
    replaced_rarity=0.44,
    length=4.22,
    replaced_length=1.83,
    rarity=-0.36,
    commonness=-1.16,
    extra_words=-0.15,
    unchanged=-0.31,
    support=1.31,
    distance=1.86,
    root_loss=2.61,
    joined=0.83,
    doubt=0.58,
)
# On whisper-tiny.en: which candidates to ask a decoder about, and what its answer is worth.
PROPOSER = Weights(
    constant=4.8,
    share=0.85,
    replaced_rarity=0.37,
    length=0.08,
    rarity=-0.2,
    commonness=-1.13,
    anchors=1.0,
    extra_words=-1.54,
    unchanged=4.09,
    support=0.18,
    distance=2.94,
)
VERIFIER = Weights(
    constant=11.26,
    share=1.17,
    replaced_rarity=0.43,
    length=2.52,
    replaced_length=-6.84,
    rarity=0.23,
    commonness=-1.69,
    extra_words=0.39,
    unchanged=3.7,
    support=0.19,
    distance=2.29,
    loss=0.56,
)
