import copy
import pickle

import pytest
import torch

from earmark.integration.products import Products


@pytest.fixture(params=[True, False])
def layers(request):
    """A stock layer, and the same with the products installed."""
    torch.manual_seed(0)
    fast = copy.deepcopy(stock := torch.nn.Linear(8, 4))
    Products(request.param).install(fast)
    return stock, fast


@torch.no_grad()
def test_the_result_is_stock_also_after_a_copy_and_a_change_of_weights(layers):
    (stock, fast), x = layers, torch.randn(2, 8, 3).transpose(1, 2)
    assert torch.allclose(fast(x), stock(x), atol=1e-6)
    for changed in (copy.deepcopy(fast), pickle.loads(pickle.dumps(fast)), fast):
        changed.weight.mul_(2)
        assert torch.allclose(changed(x), 2 * stock(x) - stock.bias, atol=1e-6)


def test_gradients_casting_and_tracing_are_torchs_own(layers):
    (stock, fast), x = layers, torch.randn(3, 8)
    assert torch.equal(*(torch.autograd.grad(layer(x).sum(), layer.weight)[0] for layer in layers))
    with torch.no_grad():
        assert "mkldnn" not in str(torch.jit.trace(fast, x).graph)
        with torch.autocast("cpu"):
            assert torch.equal(fast(x.bfloat16()), stock(x.bfloat16()))
