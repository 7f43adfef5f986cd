"""Chooses the attention implementation for a device, a dtype and a model's heads."""

from __future__ import annotations

import torch

from programs.protocol import say
from programs.sut import kernels
from programs.sut.attention.base import Attention, Heads
from programs.sut.attention.packed import PackedAttention
from programs.sut.attention.portable import PortableAttention
from programs.sut.kv_cache import KVCache
from programs.sut.scheduler import Scheduler, Sequence

# These give a prompt that is split into chunks and spans several pages, and then a short and a
# long decode in one batch.
_TRIAL_PROMPTS, _TRIAL_CHUNK = (3, 300), 200


def attention_for(device: torch.device, dtype: torch.dtype, heads: Heads) -> type[Attention]:
    if device.type == "cpu":
        fits = heads.size % kernels.PANEL == 0 and kernels.are_for(device, dtype)
        return PackedAttention if fits else PortableAttention
    return fused_attention_for(device, dtype, heads)


def fused_attention_for(device: torch.device, dtype: torch.dtype, heads: Heads) -> type[Attention]:
    """Test FlashAttention before using it: support depends on the GPU, build and head size."""
    from programs.sut.attention.fused import FlashAttention, GatheredAttention  # Slow to import.

    if dtype == torch.float32:
        return GatheredAttention
    try:
        flash, gathered = (
            trial_outputs(k, device, dtype, heads) for k in (FlashAttention, GatheredAttention)
        )
        is_correct = torch.allclose(flash, gathered, atol=0.05, rtol=0.05)
        fault = None if is_correct else "it gave wrong outputs in a test"
    except RuntimeError as error:
        fault = str(error).partition("\n")[0]
    if fault:
        say(f"warning: paged FlashAttention fails on {device}, so decoding is slower: {fault}")
    return GatheredAttention if fault else FlashAttention


@torch.inference_mode()
def trial_outputs(
    kind: type[Attention], device: torch.device, dtype: torch.dtype, heads: Heads
) -> torch.Tensor:
    """The outputs of one implementation for three steps of fixed random inputs."""
    cache = KVCache(8, kind.page_tokens, kind.page_shapes(heads), dtype, [device])
    scheduler = Scheduler(2, 8, _TRIAL_CHUNK, kind.page_tokens)
    rng = torch.Generator().manual_seed(0)
    scheduler.waiting.extend(Sequence([0] * length, 3) for length in _TRIAL_PROMPTS)
    outputs = []
    for _ in range(3):
        cache.grow(batch := scheduler.next_batch())
        for chunk in batch.chunks:
            if chunk.yields_token:
                chunk.sequence.generated.append(0)
        tokens = sum(len(chunk.tokens) for chunk in batch.chunks)
        inputs = torch.randn(tokens, heads.queries + 2 * heads.kv, heads.size, generator=rng)
        angles = 6 * torch.rand(tokens, heads.size // 2, generator=rng).repeat(1, 2)
        cos, sin, inputs = (
            t.bfloat16().to(device, dtype) for t in (angles.cos(), angles.sin(), inputs)
        )
        outputs.append(kind(batch, cache, heads, cos, sin).attend(0, inputs))
    return torch.cat(outputs).float()
