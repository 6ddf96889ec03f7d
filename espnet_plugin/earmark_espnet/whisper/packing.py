"""Matrix products with a few rows, as in a decoding step, on weights that oneDNN has laid out in advance."""

from functools import cache, partial

import torch
from torch.nn import functional

from earmark.integration.hub import cpu_multiplies

PACKED_FOR_ROWS = 5  # the default beam; other row counts work with the same layout


class PackedProducts:
    """Applies linear layers. On a CPU this doubles the speed of a step, for a second copy of the weights."""

    def __init__(self) -> None:
        self._packed: dict[torch.nn.Module, tuple[tuple[int, int], torch.Tensor]] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Copies start empty, since packed tensors cannot be pickled."""
        return type(self), ()

    def __call__(self, layer: torch.nn.Linear, x: torch.Tensor) -> torch.Tensor:
        if type(layer) is not torch.nn.Linear:  # quantized, or wrapped by an adapter
            return layer(x)
        weight = layer.weight
        packable = weight.is_cpu and _can_pack(weight.dtype) and not weight.is_inference()
        learns = torch.is_grad_enabled() and (weight.requires_grad or x.requires_grad)
        if learns or not packable:
            self._packed.pop(layer, None)  # a fused optimizer changes a weight and not its version
            return functional.linear(x, weight, layer.bias)
        stamp = (weight.data_ptr(), weight._version)
        if layer not in self._packed or self._packed[layer][0] != stamp:
            self._packed[layer] = stamp, torch.ops.mkldnn._reorder_linear_weight(weight, PACKED_FOR_ROWS)
        return torch.ops.mkldnn._linear_pointwise(x, self._packed[layer][1], layer.bias, "none", [], "")


@cache
def _can_pack(dtype: torch.dtype) -> bool:
    return torch.backends.mkldnn.is_available() and cpu_multiplies(dtype)


def pack_linear_layers(module: torch.nn.Module) -> None:
    """Make a module's own linear layers use packed weights whenever they are not learning."""
    products = PackedProducts()
    for layer in module.modules():
        if type(layer) is torch.nn.Linear:
            layer.forward = partial(products, layer)  # type: ignore[method-assign]
