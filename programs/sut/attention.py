"""Attention for a batch that is packed into one row of tokens: first decodes, then prompt chunks.

T tokens, S decoding sequences, P pages, H key-value heads, G query heads for each, D head size.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from programs.sut.kv_cache import KVCache
from programs.sut.scheduler import PAGE_TOKENS, Batch, Chunk, pages_for

ATTENTION_NAME = "axs_paged"


@dataclass(frozen=True)
class _Prefill:
    tokens: slice  # Of the packed row.
    length: int  # Of the sequence so far.
    pages: Tensor | None  # With the mask, only for a chunk that continues an earlier one.
    mask: Tensor | None


class Layout:
    """Where one batch's tokens are. Worked out once, and used by every layer on the device."""

    def __init__(self, batch: Batch, cache: KVCache, device: torch.device) -> None:
        self._cache = cache
        self._device = device
        positions = [(c.sequence, i) for c in batch.chunks for i in range(c.start, c.end)]
        self.write_pages = self._tensor([cache.pages[s][i // PAGE_TOKENS] for s, i in positions])
        self.write_offsets = self._tensor([i % PAGE_TOKENS for _, i in positions])

        self.decode_count = len(batch.decodes)
        owners, filled = [0] * cache.span, [0] * cache.span
        for number, chunk in enumerate(batch.decodes):
            for order, page in enumerate(cache.pages[chunk.sequence]):
                owners[page], filled[page] = number, chunk.end - order * PAGE_TOKENS
        # A page that no decoding sequence owns goes to the first, with all of its tokens masked.
        self.owners = self._tensor(owners)  # [P]
        is_empty = torch.arange(PAGE_TOKENS, device=device) >= self._tensor(filled)[:, None]
        self.page_mask = torch.where(is_empty, -torch.inf, 0.0)[:, None, None, :]
        sequences = torch.arange(self.decode_count, device=device)
        self.membership = (sequences[:, None] == self.owners).float()  # [S, P]

        self.prefills = []
        offset = self.decode_count
        for chunk in batch.prefills:
            self.prefills.append(self._place(chunk, slice(offset, offset + len(chunk.tokens))))
            offset += len(chunk.tokens)

    def _place(self, chunk: Chunk, tokens: slice) -> _Prefill:
        if chunk.start == 0:
            return _Prefill(tokens, chunk.end, None, None)
        pages = self._tensor(self._cache.pages[chunk.sequence][: pages_for(chunk.end)])
        seen = torch.arange(chunk.end, device=self._device)
        return _Prefill(tokens, chunk.end, pages, seen[chunk.start :, None] >= seen)

    def _tensor(self, numbers: list[int]) -> Tensor:
        return torch.tensor(numbers, dtype=torch.long, device=self._device)


class Step:
    """What the model passes down to each attention layer."""

    def __init__(self, batch: Batch, cache: KVCache) -> None:
        self.cache = cache
        for chunk in batch.chunks:
            cache.grow(chunk.sequence, chunk.end)
        devices = {layer.device for layer in cache.layers}
        self.layouts = {device: Layout(batch, cache, device) for device in devices}


def paged_attention(
    module: Any,
    query: Tensor,  # [1, H * G, T, D]
    key: Tensor,  # [1, H, T, D]
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    axs_step: Step,
    **_: Any,
) -> tuple[Tensor, None]:
    pool = axs_step.cache.layers[module.layer_idx]
    layout = axs_step.layouts[pool.device]
    keys, values = pool[0], pool[1]
    keys[layout.write_pages, :, layout.write_offsets] = key[0].transpose(0, 1)
    values[layout.write_pages, :, layout.write_offsets] = value[0].transpose(0, 1)

    outputs = []
    if layout.decode_count:
        queries = query[0, :, : layout.decode_count].transpose(0, 1) * scaling
        outputs.append(_decode(queries, keys, values, layout))
    for prefill in layout.prefills:
        if prefill.pages is None:
            context = [key[:, :, prefill.tokens], value[:, :, prefill.tokens]]
        else:
            context = [_gather(part, prefill.pages, prefill.length) for part in (keys, values)]
        output = scaled_dot_product_attention(
            query[:, :, prefill.tokens],
            context[0],
            context[1],
            attn_mask=prefill.mask,
            is_causal=prefill.mask is None,
            scale=scaling,
            enable_gqa=True,
        )
        outputs.append(output[0].transpose(0, 1))
    return (torch.cat(outputs) if len(outputs) > 1 else outputs[0])[None], None


def _decode(queries: Tensor, keys: Tensor, values: Tensor, layout: Layout) -> Tensor:
    """Attend within each page, then join each sequence's pages under one softmax.

    The G query heads that share a key-value head ride as G rows, so no key is read twice.
    """
    count, _, head_size = queries.shape
    span, kv_heads = len(layout.owners), keys.shape[1]
    by_page = queries.reshape(count, kv_heads, -1, head_size)[layout.owners]  # [P, H, G, D]
    scores = (by_page @ keys[:span].transpose(2, 3)) + layout.page_mask  # float32 from here on.

    page_peaks = scores.amax(-1)  # [P, H, G]
    peaks = page_peaks.new_full((count, *page_peaks.shape[1:]), -torch.inf)
    peaks.scatter_reduce_(0, layout.owners[:, None, None].expand_as(page_peaks), page_peaks, "amax")
    weights = scores.sub_(peaks[layout.owners, :, :, None]).exp_()

    # Summing by a product keeps the order of additions fixed, which index_add on a GPU does not.
    totals = layout.membership @ weights.sum(-1).flatten(1)
    sums = layout.membership @ (weights.to(values.dtype) @ values[:span]).flatten(1).float()
    return (sums.view(count, -1, head_size) / totals[:, :, None]).to(queries.dtype)


def _gather(pool: Tensor, pages: Tensor, length: int) -> Tensor:
    return pool[pages].transpose(0, 1).flatten(1, 2)[None, :, :length]
