"""Mixture-of-experts layers. Tokens are grouped by expert, so each weight is read once a step.

Each implementation takes `inputs` of [tokens, hidden], and two tensors of [tokens, experts per
token]: `chosen` has the experts' indices, and `shares` has their routing weights.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import grouped_mm

from programs.protocol import Failure, say
from programs.sut import kernels
from programs.sut.linear import Activation, Linear, fastest_linear, gated
from programs.sut.weights import Packed, Weights, can_pack, is_silu

Experts = Callable[[Tensor, Tensor, Tensor], Tensor]
LOOPED_ON = ("cpu",)  # On these devices, a loop of prepacked products beats `grouped_mm`.
# Up to about this many tokens, a GPU spends most of its time reading the weights.
_MEMORY_BOUND_TOKENS = 64


def fastest_experts(stock: Any, dtype: torch.dtype) -> Experts:
    gate_up, down = Weights.of(stock.gate_up_proj), Weights.of(stock.down_proj)
    if gate_up is None or down is None:
        raise Failure(
            "cannot run experts that are quantised in this format. Use the `quantized` recipe to "
            "make an int8 model."
        )
    device = down.values.device
    if is_silu(stock.act_fn) and can_pack(gate_up, dtype) and can_pack(down, dtype):
        return PackedExperts(gate_up, down)
    if device.type not in LOOPED_ON and can_group(device, dtype):
        return GroupedExperts(gate_up, down, stock.act_fn, is_fused=_is_fused(device, dtype))
    return LoopedExperts(gate_up, down, stock.act_fn, dtype)


class PackedExperts:
    """Experts on our C kernels."""

    def __init__(self, gate_up: Weights, down: Weights) -> None:
        self._count = len(down.values)
        self._gate_up, self._down = Packed(gate_up, is_gated=True), Packed(down)

    def __call__(self, inputs: Tensor, chosen: Tensor, shares: Tensor) -> Tensor:
        order, ends = _grouping(chosen, self._count)
        inner = self._gate_up.by_group(inputs, order // chosen.shape[1], ends)
        parts, outputs = self._down.by_group(inner, None, ends), torch.empty_like(inputs)
        shares = shares.float().contiguous()
        kernels.call("mix", outputs, parts, order.argsort(), shares, *chosen.shape, inputs.shape[1])
        return outputs


class GroupedExperts:
    """Experts on a GPU, using torch's `grouped_mm`.

    Where that operator is not fused, it synchronises with the GPU to read the group sizes. To avoid
    the wait, a step with few tokens then puts every token through every expert instead.
    """

    def __init__(
        self, gate_up: Weights, down: Weights, activation: Activation, is_fused: bool
    ) -> None:
        self._gate_up, self._down, self._activation = gate_up, down, activation
        self._is_fused = is_fused

    def __call__(self, inputs: Tensor, chosen: Tensor, shares: Tensor) -> Tensor:
        gate_up, down = (w.widened(inputs.dtype).mT for w in (self._gate_up, self._down))
        if not self._is_fused and len(inputs) <= _MEMORY_BOUND_TOKENS:
            every = gated(inputs.expand(len(down), -1, -1).bmm(gate_up), self._activation).bmm(down)
            tokens = torch.arange(len(inputs), device=inputs.device)
            return _weighted_sum(every[chosen, tokens[:, None]], shares)
        order, ends = _grouping(chosen, len(down))
        grouped, ends = inputs.index_select(0, order // chosen.shape[1]), ends.int()
        inner = gated(grouped_mm(grouped, gate_up, offs=ends), self._activation)
        return _weighted_sum(
            grouped_mm(inner, down, offs=ends).index_select(0, order.argsort()), shares
        )


class LoopedExperts:
    """Experts run in a loop, with one matrix product each."""

    def __init__(
        self, gate_up: Weights, down: Weights, activation: Activation, dtype: torch.dtype
    ) -> None:
        self._activation = activation
        self._gate_up, self._down = (
            [fastest_linear(weights[expert], dtype) for expert in range(len(down.values))]
            for weights in (gate_up, down)
        )

    def __call__(self, inputs: Tensor, chosen: Tensor, shares: Tensor) -> Tensor:
        order, ends = _grouping(chosen, len(self._down))
        grouped, cuts = inputs.index_select(0, order // chosen.shape[1]), ends.tolist()[:-1]
        inner = gated(_by_expert(self._gate_up, grouped, cuts), self._activation)
        return _weighted_sum(
            _by_expert(self._down, inner, cuts).index_select(0, order.argsort()), shares
        )


@cache
@torch.inference_mode()
def can_group(device: torch.device, dtype: torch.dtype) -> bool:
    """Whether `grouped_mm` works here. Not every GPU and dtype supports it."""
    weights = torch.eye(64, dtype=dtype, device=device).expand(2, -1, -1).contiguous()
    ends = torch.tensor([3, 8], dtype=torch.int32, device=device)
    try:
        return torch.equal(grouped_mm(weights[0, :8], weights.mT, offs=ends), weights[0, :8])
    except RuntimeError as error:
        say(f"warning: experts run one after another on {device}, which is slower: {error}")
        return False


def _is_fused(device: torch.device, dtype: torch.dtype) -> bool:
    generation = torch.cuda.get_device_capability(device)[0] if device.type == "cuda" else None
    return dtype == torch.bfloat16 and generation in (9, 10)


def _grouping(chosen: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The order that sorts the choices by expert, and where each expert's group ends.

    This avoids `bincount`, which would synchronise with a GPU.
    """
    experts, order = chosen.flatten().sort(stable=True)
    return order, torch.searchsorted(experts, torch.arange(count, device=chosen.device), right=True)


def _weighted_sum(outputs: Tensor, shares: Tensor) -> Tensor:
    """The weighted sum of each token's expert outputs, which are adjacent rows of `outputs`."""
    return outputs.view(*shares.shape, -1).mul_(shares[:, :, None].to(outputs.dtype)).sum(1)


def _by_expert(layers: Sequence[Linear], rows: Tensor, cuts: list[int]) -> Tensor:
    groups = zip(layers, rows.tensor_split(cuts), strict=True)
    return torch.cat([layer(group) for layer, group in groups if len(group)])
