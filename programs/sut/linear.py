"""Linear layers in the form that is fastest on their device."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor, nn

from programs.sut import kernels
from programs.sut.weights import Packed, Weights, can_pack, is_silu, joined

Linear = Callable[[Tensor], Tensor]
Activation = Callable[[Tensor], Tensor]
_MIN_ROWS_TO_WIDEN = 4


def join_linear_layers(dtype: torch.dtype, *layers: nn.Linear) -> Linear:
    """Fuse layers into one that concatenates their outputs. `dtype` is that of the inputs."""
    if (weights := Weights.of(*(layer.weight for layer in layers))) is None:
        return lambda inputs: torch.cat([layer(inputs) for layer in layers], dim=-1)
    biases = None if layers[0].bias is None else joined([layer.bias for layer in layers])
    return fastest_linear(weights, dtype, biases)


def gated_layer(
    dtype: torch.dtype, gate: nn.Linear, up: nn.Linear, activation: Activation
) -> Linear:
    """The first half of a feed-forward block."""
    if is_silu(activation) and gate.bias is None and kernels.are_for(gate.weight.device, dtype):
        weights = Weights.of(gate.weight, up.weight)
        if weights and can_pack(weights, dtype):
            return Packed(weights, is_gated=True)
    both = join_linear_layers(dtype, gate, up)
    return lambda inputs: gated(both(inputs), activation)


def gated(outputs: Tensor, activation: Activation) -> Tensor:
    gate, up = outputs.chunk(2, dim=-1)
    return activation(gate).mul_(up)


def fastest_linear(weights: Weights, dtype: torch.dtype, bias: Tensor | None = None) -> Linear:
    if can_pack(weights, dtype):
        packed = Packed(weights)
        return packed if bias is None else lambda inputs: packed(inputs).add_(bias)
    if weights.scales is not None:
        return partial(_widened, weights, bias)
    if weights.values.device.type != "cpu":
        return partial(nn.functional.linear, weight=weights.values, bias=bias)
    if _can_prepack(dtype):
        return PrepackedLinear(weights.values, bias)
    return partial(_widened, weights, bias)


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
    """Use float32 on a processor without native 16-bit arithmetic, where it is far faster."""
    return dtype if _can_prepack(dtype) else torch.float32


def _widened(weights: Weights, bias: Tensor | None, inputs: Tensor) -> Tensor:
    is_worth_it = inputs.device.type == "cpu" and len(inputs) >= _MIN_ROWS_TO_WIDEN
    dtype = working_dtype(inputs.dtype) if is_worth_it else inputs.dtype
    wide_bias = None if bias is None else bias.to(dtype)
    return nn.functional.linear(inputs.to(dtype), weights.widened(dtype), wide_bias).to(
        inputs.dtype
    )


@cache
@torch.inference_mode()
def _can_prepack(dtype: torch.dtype) -> bool:
    """The operators are private to torch, and not every build or processor has them."""
    weight, inputs = torch.eye(64, dtype=dtype).roll(1, 0), torch.arange(256).view(4, 64).to(dtype)
    try:
        return torch.equal(PrepackedLinear(weight)(inputs), inputs @ weight.T)
    except (AttributeError, RuntimeError, TypeError):
        return False
