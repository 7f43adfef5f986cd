"""The forward pass of Llama-like models, using the weights that transformers loaded.

The arithmetic is the stock model's, in fewer and larger operations on one packed row of tokens.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
from accelerate.hooks import remove_hook_from_module
from torch import Tensor

from programs.sut import kernels
from programs.sut.attention.base import Attention, Heads
from programs.sut.attention.choice import attention_for
from programs.sut.experts import fastest_experts
from programs.sut.kv_cache import KVCache
from programs.sut.linear import gated_layer, join_linear_layers
from programs.sut.scheduler import Batch

if TYPE_CHECKING:
    from transformers import PreTrainedModel


class Decoder:
    """Takes over the stock model's layers one by one, so that no weight is held twice."""

    def __init__(self, model: PreTrainedModel) -> None:
        # The hooks' reference cycles would keep the old weights alive.
        remove_hook_from_module(model, recurse=True)
        self.config = config = model.config
        self._embeddings = model.model.embed_tokens.weight.detach()
        self._rotary = model.model.rotary_emb
        self._norm = model.model.norm
        self._head_device = model.lm_head.weight.device
        self.dtype, self.device = self._embeddings.dtype, self._embeddings.device
        self._head = join_linear_layers(self.dtype, model.lm_head)
        first = model.model.layers[0].self_attn
        counts = config.num_attention_heads, config.num_key_value_heads
        self.heads = Heads(*counts, first.head_dim, first.scaling)
        self.attention = attention_for(self.device, self.dtype, self.heads)
        del first
        depth = config.num_hidden_layers
        self.layers = [
            Layer(model.model.layers.pop(0), self.heads, self.dtype) for _ in range(depth)
        ]

    def logits(self, batch: Batch, cache: KVCache, rows: list[int]) -> Tensor:
        """The logits of only the tokens at `rows`."""
        tokens = [token for chunk in batch.chunks for token in chunk.tokens]
        positions = [i for chunk in batch.chunks for i in range(chunk.start, chunk.end)]
        hidden = self._embeddings[torch.tensor(tokens, device=self.device)]
        hidden *= getattr(self.config, "embedding_multiplier", 1)
        cos, sin = self._rotary(hidden, torch.tensor([positions], device=self.device))
        # A copy to a GPU synchronises with it, so do all copies before the first layer.
        wanted = torch.tensor(rows, device=self.layers[-1].device)
        attentions = {
            device: self.attention(batch, cache, self.heads, cos[0].to(device), sin[0].to(device))
            for device in {layer.device for layer in self.layers}
        }
        for number, layer in enumerate(self.layers):
            hidden = hidden.to(layer.device)
            attended = layer.attend(hidden, attentions[layer.device], number)
            # The last layer's keys and values are stored, so only the wanted rows go further.
            if layer is self.layers[-1]:
                hidden, attended = hidden[wanted], attended[wanted]
            hidden = layer.finish(hidden, attended)
        hidden = _normalise(hidden.to(self._norm.weight.device), self._norm)
        scores: Tensor = self._head(hidden.to(self._head_device))
        scaling = getattr(self.config, "logits_scaling", 1)
        return scores if scaling == 1 else scores.div_(scaling)


class Layer:
    def __init__(self, stock: Any, heads: Heads, dtype: torch.dtype) -> None:
        attention = stock.self_attn
        self.device: torch.device = stock.input_layernorm.weight.device
        self._heads = heads
        self._residual_multiplier = getattr(stock, "residual_multiplier", 1)
        self._norms = stock.input_layernorm, stock.post_attention_layernorm
        self._head_norms = [
            getattr(attention, n) for n in ("q_norm", "k_norm") if hasattr(attention, n)
        ]
        self._qkv = join_linear_layers(dtype, attention.q_proj, attention.k_proj, attention.v_proj)
        self._output = join_linear_layers(dtype, attention.o_proj)
        block = stock.mlp if hasattr(stock, "mlp") else stock.block_sparse_moe
        self._feed_forward = (_MixtureOfExperts if hasattr(block, "experts") else _GatedMLP)(
            block, dtype
        )

    def attend(self, hidden: Tensor, attention: Attention, number: int) -> Tensor:
        shape = self._heads
        heads = self._qkv(_normalise(hidden, self._norms[0])).unflatten(1, (-1, shape.size))
        if self._head_norms:
            queries, keys, values = heads.split([shape.queries, shape.kv, shape.kv], 1)
            heads = torch.cat([*map(_normalise, (queries, keys), self._head_norms), values], 1)
        return attention.attend(number, heads)

    def finish(self, hidden: Tensor, attended: Tensor) -> Tensor:
        hidden.add_(self._output(attended), alpha=self._residual_multiplier)
        change = self._feed_forward(_normalise(hidden, self._norms[1]))
        return hidden.add_(change, alpha=self._residual_multiplier)


class _GatedMLP:
    def __init__(self, stock: Any, dtype: torch.dtype) -> None:
        self._gate_up = gated_layer(dtype, stock.gate_proj, stock.up_proj, stock.act_fn)
        self._down = join_linear_layers(dtype, stock.down_proj)

    def __call__(self, inputs: Tensor) -> Tensor:
        return self._down(self._gate_up(inputs))


class _MixtureOfExperts:
    def __init__(self, stock: Any, dtype: torch.dtype) -> None:
        self._router = stock.gate if hasattr(stock, "gate") else stock.router
        self._experts = fastest_experts(stock.experts, dtype)

    def __call__(self, inputs: Tensor) -> Tensor:
        _, shares, chosen = self._router(inputs)
        return self._experts(inputs, chosen, shares)


def _normalise(inputs: Tensor, norm: Any) -> Tensor:
    width, epsilon = inputs.shape[-1], float(norm.variance_epsilon)
    if not kernels.are_for(inputs.device, inputs.dtype):
        return torch.rms_norm(inputs, [width], norm.weight, epsilon)
    outputs, rows = inputs.new_empty(inputs.shape), inputs.numel() // width
    kernels.call("normalise", outputs, inputs.contiguous(), norm.weight, rows, width, epsilon)
    return outputs
