import torch
from torch import nn

from earmark.adapters.context_attention import ContextAttention
from earmark.adapters.copier import Sample, start_as_copier
from earmark.adapters.phrase_encoder import PhraseEncoder

SIZE, VOCAB = 64, 2000
SHAPE = {"d_model": 96, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 32, "dropout": 0}


def test_the_copier_picks_and_raises_words_that_its_sample_never_had():
    """A made-up decoder, whose states are a linear trace of the next token and the latest one."""
    torch.manual_seed(0)
    spread, traces, mean = torch.randn(VOCAB, SIZE), torch.randn(2, SIZE, SIZE) / 8, 3 * torch.randn(SIZE)
    embeddings = spread / 50 + torch.randn(SIZE) / 20

    def states(latest, following):
        return (
            spread[following] @ traces[0] + spread[latest] @ traces[1] / 2 + mean + torch.randn(len(latest), SIZE) / 9
        )

    latest, following = torch.randint(VOCAB // 2, (2, 5000))
    encoder, layer, dummy = PhraseEncoder(SIZE, SHAPE), ContextAttention(SIZE, 1), torch.zeros(SIZE)
    encoder.center(embeddings)
    sample = Sample(states(latest, following)[:, None], latest, following)
    start_as_copier(encoder, [layer], dummy, embeddings, nn.LayerNorm(SIZE), sample, 150)

    unseen = torch.arange(VOCAB // 2, VOCAB // 2 + 60).view(30, 2)
    entries, within = encoder(unseen.tolist(), embeddings), states(*unseen.T)
    outputs, scores = layer(within, entries, dummy)
    assert (scores.argmax(1) == torch.arange(1, 31)).float().mean() > 0.5
    assert (((outputs - within) @ spread.T).argmax(1) == unseen[:, 1]).float().mean() > 0.5
    assert (layer(states(latest, following), entries, dummy)[1].argmax(1) == 0).float().mean() > 0.9
