"""Linear layers in the form that is fastest on their device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

Linear = Callable[[Tensor], Tensor]
_ROWS_THAT_REPAY_WIDENING = 4


def join_linear_layers(*layers: Any) -> Linear:
    """One layer that gives the outputs of these, side by side."""
    if any(type(layer.weight) is not nn.Parameter for layer in layers):  # Quantised, for one.
        return lambda inputs: torch.cat([layer(inputs) for layer in layers], dim=-1)
    biases = None if layers[0].bias is None else _joined([layer.bias for layer in layers])
    return _fastest_linear(_joined([layer.weight for layer in layers]), biases)


class GroupedExperts:
    """A mixture's experts. Tokens are grouped by expert, so each weight is read once in a step."""

    def __init__(self, experts: Any) -> None:
        self._activation = experts.act_fn
        self._gate_up = [_fastest_linear(weight) for weight in experts.gate_up_proj.detach()]
        self._down = [_fastest_linear(weight) for weight in experts.down_proj.detach()]

    def __call__(self, inputs: Tensor, chosen: Tensor, shares: Tensor) -> Tensor:
        """`inputs` is [tokens, hidden]; the other two are [tokens, experts for each token]."""
        order = chosen.flatten().argsort(stable=True)
        grouped = inputs.index_select(0, order // chosen.shape[1])
        counts = chosen.flatten().bincount(minlength=len(self._down)).tolist()
        gate, up = _by_expert(self._gate_up, grouped, counts).chunk(2, dim=-1)
        outputs = _by_expert(self._down, self._activation(gate).mul_(up), counts)
        # Back in the tokens' order, each token's experts are neighbours, and a sum joins them.
        outputs = outputs.index_select(0, order.argsort()).view(*chosen.shape, -1)
        return outputs.mul_(shares[:, :, None].to(outputs.dtype)).sum(1)


class PrepackedLinear:
    """Its weights are laid out for oneDNN once, not at every call."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight, None)
        self._bias = bias

    def __call__(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise.default(
            inputs, self._packed, self._bias, "none", [], ""
        )
        return outputs


def working_dtype(dtype: torch.dtype) -> torch.dtype:
    """A processor with no arithmetic of its own for a 16-bit type is far faster in float32."""
    return dtype if _can_prepack(dtype) else torch.float32


def _fastest_linear(weight: Tensor, bias: Tensor | None = None) -> Linear:
    if weight.device.type != "cpu":
        return partial(nn.functional.linear, weight=weight, bias=bias)
    return (
        PrepackedLinear(weight, bias)
        if _can_prepack(weight.dtype)
        else partial(_widened, weight, bias)
    )


def _widened(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    if len(inputs) < _ROWS_THAT_REPAY_WIDENING:
        return nn.functional.linear(inputs, weight, bias)
    wide_bias = None if bias is None else bias.float()
    return nn.functional.linear(inputs.float(), weight.float(), wide_bias).to(inputs.dtype)


@cache
@torch.inference_mode()
def _can_prepack(dtype: torch.dtype) -> bool:
    """The operators are private to torch, and not every build or processor has them."""
    weight, inputs = torch.eye(64, dtype=dtype).roll(1, 0), torch.arange(256).view(4, 64).to(dtype)
    try:
        return torch.equal(PrepackedLinear(weight)(inputs), inputs @ weight.T)
    except (AttributeError, RuntimeError, TypeError):
        return False


def _joined(parts: list[Tensor]) -> Tensor:
    return parts[0].detach() if len(parts) == 1 else torch.cat([part.detach() for part in parts])


def _by_expert(layers: Sequence[Linear], rows: Tensor, counts: list[int]) -> Tensor:
    groups = zip(layers, rows.split(counts), counts, strict=True)
    return torch.cat([layer(group) for layer, group, count in groups if count])
