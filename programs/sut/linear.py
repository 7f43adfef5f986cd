"""Linear layers whose weights are laid out for oneDNN once, not at every call."""

from __future__ import annotations

import torch
from torch import Tensor, nn


class PrepackedLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), None)
        self._bias = None if layer.bias is None else layer.bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self._packed, self._bias, "none", [], ""
        )
        return outputs


def prepack_linear_layers(model: nn.Module) -> None:
    """One layer at a time, so that there is never a second copy of the model."""
    if not _can_prepack(next(model.parameters()).dtype):
        return
    names = [name for name, module in model.named_modules() if type(module) is nn.Linear]
    for name in names:
        layer = model.get_submodule(name)
        assert isinstance(layer, nn.Linear)
        model.set_submodule(name, PrepackedLinear(layer))


@torch.inference_mode()
def _can_prepack(dtype: torch.dtype) -> bool:
    """The operators are private to torch, and not every build or processor has them."""
    layer, inputs = nn.Linear(64, 64, dtype=dtype), torch.ones(1, 4, 64, dtype=dtype)
    try:
        return torch.allclose(PrepackedLinear(layer)(inputs), layer(inputs), atol=0.05)
    except (AttributeError, RuntimeError, TypeError):
        return False
