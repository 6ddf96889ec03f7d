from collections import Counter

import pytest
import torch

from earmark.adapters.baleen import Baleen, Settings
from earmark.adapters.piece_bias import RAISED, USUAL, start_as_piece_bias
from earmark.adapters.text_models import Speller

PIECES, SIZE = 100, 64


@pytest.fixture(scope="module")
def raised():
    """What a list of pieces, each written as its number, adds to the logits of a random head."""
    torch.manual_seed(0)
    head, speller = torch.randn(PIECES + 1, SIZE), Speller(lambda phrase: [int(phrase)], PIECES)
    module = Baleen(Settings(text_model="pieces", size=SIZE + 8, latents=2), 3, SIZE, speller).eval()
    start_as_piece_bias(module, head, Counter(), 400)

    def of_lists(*lists):
        offsets = module([[*map(str, pieces)] for pieces in lists]).detach()
        assert not offsets[:, :-1].any()
        return offsets[:, -1] @ head.T

    return of_lists


def test_the_start_raises_the_listed_pieces_and_hardly_the_others_or_the_blank(raised):
    (logits,) = raised(range(USUAL))
    assert float(logits[:USUAL].mean()) == pytest.approx(RAISED, rel=0.2)
    assert logits[USUAL:].std() < RAISED / 3
    assert logits[-1].abs() < RAISED / 10


def test_one_piece_is_not_raised_much_more_and_those_of_a_long_list_less(raised):
    one, many = raised([5], range(60))
    assert RAISED < one[5] < 1.5 * RAISED
    assert 0 < many[:60].mean() < RAISED / 2


def test_a_list_counts_by_its_distinct_pieces_whatever_its_batch(raised):
    assert torch.allclose(raised([1, 2, 3])[0], raised([3, 2, 1, 2], range(50))[0], atol=1e-4)


def test_the_offsets_of_a_crowded_list_shrink_in_proportion():
    def offsets(crowded_from):
        torch.manual_seed(0)
        module = Baleen(Settings(text_model="characters", text_layer=1, size=16, crowded_from=crowded_from), 2, 8)
        module.scales.data[:] = 1
        return module.eval()([["a"], ["a", "b"], [*"abcdefgh"]])

    assert torch.allclose(offsets(2), offsets(None) * torch.tensor([1, 1, 0.25])[:, None, None])
