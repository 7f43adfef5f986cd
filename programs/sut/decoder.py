"""The forward pass of Llama and its kin, over the weights that transformers loaded.

The arithmetic is the stock model's, in fewer and larger operations on one packed row of tokens.
"""

from __future__ import annotations

from typing import Any

import torch
from accelerate.hooks import remove_hook_from_module
from torch import Tensor

from programs.sut.attention import Step
from programs.sut.linear import GroupedExperts, join_linear_layers


class Decoder:
    """Takes the model apart as it goes, so that there is never a second copy of its weights."""

    def __init__(self, model: Any) -> None:
        remove_hook_from_module(model, recurse=True)  # Its cycles would keep old weights alive.
        self.config = config = model.config
        self._embeddings = model.model.embed_tokens.weight.detach()
        self._rotary = model.model.rotary_emb
        self._norm = model.model.norm
        self._head_device = model.lm_head.weight.device
        self._head = join_linear_layers(model.lm_head)
        self.dtype, self.device = self._embeddings.dtype, self._embeddings.device
        self.head_size: int = model.model.layers[0].self_attn.head_dim
        depth = config.num_hidden_layers
        self.layers = [Layer(model.model.layers.pop(0), config) for _ in range(depth)]

    def logits(self, tokens: list[int], positions: list[int], step: Step, rows: Tensor) -> Tensor:
        """For the tokens at `rows` only."""
        hidden = self._embeddings[torch.tensor(tokens, device=self.device)]
        hidden *= getattr(self.config, "embedding_multiplier", 1)
        cos, sin = self._rotary(hidden, torch.tensor([positions], device=self.device))
        sin[..., : self.head_size // 2] *= -1
        angles = torch.stack([cos[0, :, None], sin[0, :, None]])
        for number, layer in enumerate(self.layers):
            hidden, angles = hidden.to(layer.device), angles.to(layer.device)
            attended = layer.attend(hidden, angles, step, number)
            if layer is self.layers[-1]:  # Its keys and values are stored, and no more is needed.
                hidden, attended = hidden[rows], attended[rows]
            hidden = layer.finish(hidden, attended)
        hidden = _normalise(hidden.to(self._norm.weight.device), self._norm)
        scores: Tensor = self._head(hidden.to(self._head_device))
        return scores.div_(getattr(self.config, "logits_scaling", 1))


class Layer:
    def __init__(self, stock: Any, config: Any) -> None:
        attention = stock.self_attn
        self.device: torch.device = stock.input_layernorm.weight.device
        self._heads = [config.num_attention_heads, config.num_key_value_heads]
        self._head_size, self._scaling = attention.head_dim, attention.scaling
        self._residual_share = getattr(stock, "residual_multiplier", 1)
        self._norms = stock.input_layernorm, stock.post_attention_layernorm
        self._head_norms = [
            getattr(attention, n) for n in ("q_norm", "k_norm") if hasattr(attention, n)
        ]
        self._qkv = join_linear_layers(attention.q_proj, attention.k_proj, attention.v_proj)
        self._output = join_linear_layers(attention.o_proj)
        block = stock.mlp if hasattr(stock, "mlp") else stock.block_sparse_moe
        self._feed_forward = _Mixture(block) if hasattr(block, "experts") else _Gated(block)

    def attend(self, hidden: Tensor, angles: Tensor, step: Step, number: int) -> Tensor:
        heads = self._qkv(_normalise(hidden, self._norms[0])).unflatten(1, (-1, self._head_size))
        positional, values = heads[:, : sum(self._heads)], heads[:, sum(self._heads) :]
        if self._head_norms:
            parts = positional.split(self._heads, 1)
            positional = torch.cat(list(map(_normalise, parts, self._head_norms)), 1)
        queries, keys = _rotate(positional, angles).split(self._heads, 1)
        return step.attend(number, queries * self._scaling, keys, values)

    def finish(self, hidden: Tensor, attended: Tensor) -> Tensor:
        hidden.add_(self._output(attended), alpha=self._residual_share)
        change = self._feed_forward(_normalise(hidden, self._norms[1]))
        return hidden.add_(change, alpha=self._residual_share)


class _Gated:
    def __init__(self, stock: Any) -> None:
        self._activation = stock.act_fn
        self._gate_up = join_linear_layers(stock.gate_proj, stock.up_proj)
        self._down = join_linear_layers(stock.down_proj)

    def __call__(self, inputs: Tensor) -> Tensor:
        gate, up = self._gate_up(inputs).chunk(2, dim=-1)
        return self._down(self._activation(gate).mul_(up))


class _Mixture:
    def __init__(self, stock: Any) -> None:
        self._router = stock.gate if hasattr(stock, "gate") else stock.router
        self._experts = GroupedExperts(stock.experts)

    def __call__(self, inputs: Tensor) -> Tensor:
        _, shares, chosen = self._router(inputs)
        return self._experts(inputs, chosen, shares)


def _normalise(inputs: Tensor, norm: Any) -> Tensor:
    return torch.rms_norm(inputs, inputs.shape[-1:], norm.weight, norm.variance_epsilon)


def _rotate(heads: Tensor, angles: Tensor) -> Tensor:
    """`angles` is each token's cosines and sines, the first half of the sines negated."""
    return (heads * angles[0]).addcmul_(heads.roll(heads.shape[-1] // 2, -1), angles[1])
