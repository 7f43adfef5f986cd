"""Linear layers whose weights are laid out for oneDNN once, not at every call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

_EXPERT_CLASSES = ("MixtralExperts", "GraniteMoeExperts")


class PrepackedLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), None)
        self._bias = None if bias is None else bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self._packed, self._bias, "none", [], ""
        )
        return outputs


class PrepackedExperts(nn.Module):
    """A mixture's experts. Tokens are grouped by expert, so each weight is read once in a step."""

    def __init__(self, experts: Any) -> None:
        super().__init__()
        self._activation = experts.act_fn
        self._gate_up = [PrepackedLinear(weight).forward for weight in experts.gate_up_proj]
        self._down = [PrepackedLinear(weight).forward for weight in experts.down_proj]

    def forward(self, inputs: Tensor, chosen: Tensor, shares: Tensor) -> Tensor:
        """`inputs` is [tokens, hidden]; the other two are [tokens, experts for each token]."""
        order = chosen.flatten().argsort(stable=True)
        tokens = order // chosen.shape[1]
        counts = chosen.flatten().bincount(minlength=len(self._down)).tolist()
        gate, up = _by_expert(self._gate_up, inputs[tokens], counts).chunk(2, dim=-1)
        outputs = _by_expert(self._down, self._activation(gate) * up, counts)
        outputs *= shares.flatten()[order, None]
        # Back in the tokens' order, each token's experts are neighbours, and a sum joins them.
        return outputs[order.argsort()].view(*chosen.shape, -1).sum(1)


def _by_expert(
    layers: Sequence[Callable[[Tensor], Tensor]], rows: Tensor, counts: list[int]
) -> Tensor:
    groups = zip(layers, rows.split(counts), counts, strict=True)  # type: ignore[no-untyped-call]
    return torch.cat([layer(group) for layer, group, count in groups if count])


def prepack_linear_layers(model: nn.Module) -> None:
    """One layer at a time, so that there is never a second copy of the model."""
    if not _can_prepack(next(model.parameters()).dtype):
        return
    for name in [name for name, _ in model.named_modules()]:
        if name.rpartition(".")[0].endswith(".experts"):
            continue  # Its parent has been replaced.
        layer = model.get_submodule(name)
        if type(layer) is nn.Linear:
            model.set_submodule(name, PrepackedLinear(layer.weight, layer.bias))
        elif type(layer).__name__ in _EXPERT_CLASSES:
            model.set_submodule(name, PrepackedExperts(layer))


@torch.inference_mode()
def _can_prepack(dtype: torch.dtype) -> bool:
    """The operators are private to torch, and not every build or processor has them."""
    layer, inputs = nn.Linear(64, 64, dtype=dtype), torch.ones(1, 4, 64, dtype=dtype)
    try:
        return torch.allclose(
            PrepackedLinear(layer.weight, layer.bias)(inputs), layer(inputs), atol=0.05
        )
    except (AttributeError, RuntimeError, TypeError):
        return False
