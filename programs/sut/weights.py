"""A layer's weights, which may be int8, and their packing for our kernels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from programs.sut import kernels
from programs.sut.kernels import PANEL


@dataclass(frozen=True)
class Weights:
    values: Tensor  # [outputs, inputs], or a stack of those for experts.
    scales: Tensor | None = None  # For int8: [outputs, 1].

    @classmethod
    def of(cls, *parameters: Any) -> Weights | None:
        """Concatenate the weights of layers. None if their quantisation is not supported."""
        if all(type(p) is torch.nn.Parameter for p in parameters):
            return cls(joined(list(parameters)))
        if all(map(_is_plain_int8, parameters)):
            values, scales = zip(*((p.qdata, p.scale) for p in parameters), strict=True)
            return cls(joined(list(values)), joined(list(scales)))
        return None

    def __getitem__(self, expert: int) -> Weights:
        return Weights(self.values[expert], None if self.scales is None else self.scales[expert])

    def widened(self, dtype: torch.dtype) -> Tensor:
        values = self.values.to(dtype)
        return values if self.scales is None else values.mul_(self.scales.to(dtype))


class Packed:
    """Weights laid out as in c/panels.h. A gated layer gives silu(first half) * second half."""

    def __init__(self, weights: Weights, is_gated: bool = False) -> None:
        *groups, outputs, self._depth = weights.values.shape
        self._groups, self._is_gated = groups[0] if groups else 1, is_gated
        self._width = outputs // (1 + is_gated)
        pairs = self._in_panels(weights.values).unflatten(-1, (-1, 2))
        self._values = pairs.transpose(-2, -3).contiguous()
        scales = weights.scales
        self._scales = None if scales is None else self._in_panels(scales).float().contiguous()

    def __call__(self, inputs: Tensor) -> Tensor:
        return self.by_group(inputs, None, None)

    def by_group(self, inputs: Tensor, sources: Tensor | None, ends: Tensor | None) -> Tensor:
        """Each group's rows follow the last group's. `sources` gives their places in `inputs`."""
        tokens, depth = inputs.shape
        assert inputs.dtype == torch.bfloat16 and depth == self._depth
        outputs = inputs.new_empty(tokens if sources is None else len(sources), self._width)
        kernels.call(
            *("linear", outputs, inputs.contiguous(), sources, ends, self._values, self._scales),
            *(tokens, self._groups, depth, self._width, self._is_gated),
        )
        return outputs

    def _in_panels(self, rows: Tensor) -> Tensor:
        """[groups, panels, PANEL, depth], padded with zeros."""
        parts = rows.view(self._groups, 1 + self._is_gated, self._width, -1)
        columns = PANEL // (1 + self._is_gated)
        if missing := -self._width % columns:
            parts = pad(parts, (0, 0, 0, missing))
        return torch.unflatten(parts, 2, (-1, columns)).transpose(1, 2).flatten(2, 3)


def can_pack(weights: Weights, dtype: torch.dtype) -> bool:
    is_best = weights.scales is not None or not kernels.has_matrix_unit()
    is_even = weights.values.shape[-1] % 2 == 0
    return is_best and is_even and kernels.are_for(weights.values.device, dtype)


def is_silu(activation: object) -> bool:
    return type(activation).__name__ in ("SiLU", "SiLUActivation")


def joined(parts: list[Tensor]) -> Tensor:
    return parts[0].detach() if len(parts) == 1 else torch.cat([part.detach() for part in parts])


def _is_plain_int8(parameter: Any) -> bool:
    """As `quantized` stores it: weights alone, symmetric, with a scale for each row."""
    return (
        type(parameter).__name__ == "Int8Tensor"
        and parameter.scale.shape == (*parameter.shape[:-1], 1)
        and parameter.act_quant_kwargs is None
        and parameter.act_pre_scale is None
        and (parameter.zero_point is None or not parameter.zero_point.any())
    )
