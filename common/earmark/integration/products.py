"""Linear layers by oneDNN. On AMD's processors it is two to three times as fast as MKL, which torch uses."""

from functools import cache, partial

import torch
from torch.nn import functional

from earmark.integration.hub import cpu_multiplies

PACKED_FOR_ROWS = 5  # the default beam; other row counts work with the same layout


class Products:
    """Applies linear layers. With `packs` it keeps a copy of each weight in oneDNN's layout, which few rows need."""

    def __init__(self, packs: bool) -> None:
        self.packs = packs
        self._packed: dict[torch.nn.Module, tuple[tuple[int, int], torch.Tensor]] = {}

    def __reduce__(self) -> tuple[type, tuple[bool]]:
        """Copies start empty, since packed tensors cannot be pickled."""
        return type(self), (self.packs,)

    def __call__(self, layer: torch.nn.Linear, x: torch.Tensor) -> torch.Tensor:
        if type(layer) is not torch.nn.Linear:  # quantized, or wrapped by an adapter
            return layer(x)
        if not _suits_onednn(layer.weight, x):
            self._packed.pop(layer, None)  # a fused optimizer changes a weight and not its version
            return functional.linear(x, layer.weight, layer.bias)
        return torch.ops.mkldnn._linear_pointwise(x, self._weight(layer), layer.bias, "none", [], "")

    def _weight(self, layer: torch.nn.Linear) -> torch.Tensor:
        weight = layer.weight
        if not self.packs or weight.is_inference():  # which has no version
            return weight
        stamp = (weight.data_ptr(), weight._version)
        if layer not in self._packed or self._packed[layer][0] != stamp:
            self._packed[layer] = stamp, torch.ops.mkldnn._reorder_linear_weight(weight, PACKED_FOR_ROWS)
        return self._packed[layer][1]

    def install(self, module: torch.nn.Module) -> None:
        """Make a module's own linear layers use it."""
        for layer in module.modules():
            if type(layer) is torch.nn.Linear:
                layer.forward = partial(self, layer)  # type: ignore[method-assign]


def _suits_onednn(weight: torch.Tensor, x: torch.Tensor) -> bool:
    """Its product has no gradient, no automatic casting and no counterpart in ONNX."""
    if not weight.is_cpu or not _has_products(weight.dtype):
        return False
    learns = torch.is_grad_enabled() and (weight.requires_grad or x.requires_grad)
    return not (learns or torch.is_autocast_enabled("cpu") or torch.jit.is_tracing() or torch.compiler.is_compiling())


@cache
def _has_products(dtype: torch.dtype) -> bool:
    return torch.backends.mkldnn.is_available() and cpu_multiplies(dtype)
