"""Attention for a batch that is packed into one row of tokens: first decodes, then prompt chunks.

T tokens, S decoding sequences, H key-value heads, G query heads for each of those, D head size.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, scaled_dot_product_attention

from programs.sut.kv_cache import KVCache
from programs.sut.linear import working_dtype
from programs.sut.scheduler import PAGE_TOKENS, Batch, Chunk, pages_for

_BLOCK_TOKENS = 128  # The scores of this many queries stay in a processor's cache.
_BLOCKED_ON = ("cpu",)  # A GPU has a fused kernel.


class Step:
    """One batch, on its way through the layers."""

    def __init__(self, batch: Batch, cache: KVCache) -> None:
        self._batch = batch
        self._cache = cache
        self._layouts: dict[torch.device, _Layout] = {}
        for chunk in batch.chunks:
            cache.grow(chunk.sequence, chunk.end)

    def attend(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Store the keys and values, [T, H, D]. The queries, [T, H * G, D], are scaled already."""
        if keys.device not in self._layouts:
            self._layouts[keys.device] = _Layout(self._batch, self._cache, queries, keys.shape[1])
        layout = self._layouts[keys.device]
        key_pool, value_pool = self._cache.keys[layer], self._cache.values[layer]
        key_pool[layout.pages, :, :, layout.offsets] = keys
        value_pool[layout.pages, :, layout.offsets] = values
        shares = zip(layout.parts, queries.split(layout.sizes), strict=True)
        return torch.cat([part.attend(share, key_pool, value_pool) for part, share in shares])


class _Layout:
    """Where one batch's tokens are. Worked out once, and used by every layer on the device."""

    def __init__(self, batch: Batch, cache: KVCache, queries: Tensor, kv_heads: int) -> None:
        places = [(cache.pages[c.sequence], i) for c in batch.chunks for i in range(c.start, c.end)]
        self.pages = _numbers([pages[i // PAGE_TOKENS] for pages, i in places], queries)
        self.offsets = _numbers([i % PAGE_TOKENS for _, i in places], queries)
        self.parts: list[_Decodes | _Prefill] = [
            _Prefill(c, cache, queries) for c in batch.prefills
        ]
        self.sizes = [len(chunk.tokens) for chunk in batch.prefills]
        if batch.decodes:
            self.parts.insert(0, _Decodes(batch.decodes, cache, queries, kv_heads))
            self.sizes.insert(0, len(batch.decodes))


class _Decodes:
    """One new token for each of S sequences, whatever their lengths.

    `embedding_bag` sums weighted rows where they lie. So no page is copied or read in vain, and it
    streams memory twice as fast as a batch of small products does.
    """

    def __init__(self, chunks: list[Chunk], cache: KVCache, queries: Tensor, kv_heads: int) -> None:
        _, heads, head_size = queries.shape
        owned = [cache.pages[chunk.sequence] for chunk in chunks]
        width = max(map(len, owned))
        table = _numbers([pages + [-1] * (width - len(pages)) for pages in owned], queries)
        # A cell is one query head and one page. In a grid of [S, H * G, width], some are padding.
        is_real = (table >= 0)[:, None].expand(-1, heads, -1)
        self._cells = is_real.flatten().nonzero()[:, 0]
        self._grid = is_real.flatten().cumsum(0) - 1
        self._query_of_cell = self._cells // width
        kv_head = _range(heads, queries)[:, None] // (heads // kv_heads)
        blocks = (table[:, None] * kv_heads + kv_head).flatten()[self._cells, None].int()

        self._key_rows = blocks * head_size + _range(head_size, queries).int()
        self._value_rows = (blocks * PAGE_TOKENS + _range(PAGE_TOKENS, queries).int()).flatten()
        row_counts = is_real.sum(-1).flatten() * PAGE_TOKENS
        self._first_value_rows = (row_counts.cumsum(0) - row_counts).int()
        ends = _numbers([chunk.end for chunk in chunks], queries)
        self._mask = _mask(_range(width * PAGE_TOKENS, queries) >= ends[:, None, None], queries)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        by_cell = queries.flatten(0, 1).index_select(0, self._query_of_cell)
        scores = embedding_bag(
            self._key_rows, keys.flatten(0, 2), mode="sum", per_sample_weights=by_cell
        )
        grid = scores.index_select(0, self._grid).view(*queries.shape[:2], -1).add_(self._mask)
        weights = grid.softmax(-1).view(-1, PAGE_TOKENS).index_select(0, self._cells)
        outputs = embedding_bag(
            self._value_rows,
            values.flatten(0, 2),
            self._first_value_rows,
            mode="sum",
            per_sample_weights=weights.flatten(),
        )
        return outputs.view(len(queries), -1)


class _Prefill:
    """A piece of one prompt."""

    def __init__(self, chunk: Chunk, cache: KVCache, queries: Tensor) -> None:
        self._start = chunk.start
        self._pages = _numbers(cache.pages[chunk.sequence], queries)
        seen = _range(len(self._pages) * PAGE_TOKENS, queries)
        self._mask = _mask(seen > seen[chunk.start : chunk.end, None], queries)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        keys = keys.index_select(0, self._pages).permute(1, 2, 0, 3).flatten(2)  # [H, D, seen]
        values = values.index_select(0, self._pages).transpose(0, 1).flatten(1, 2)  # [H, seen, D]
        if queries.device.type in _BLOCKED_ON:
            dtype = working_dtype(queries.dtype)
            outputs = self._in_blocks(queries.to(dtype), keys.to(dtype), values.to(dtype))
            return outputs.to(queries.dtype)
        return self._at_once(queries, keys, values)

    def _at_once(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        outputs = scaled_dot_product_attention(
            queries.transpose(0, 1)[None],
            keys.mT.contiguous()[None],
            values[None],
            attn_mask=self._mask,
            scale=1.0,
            enable_gqa=True,
        )
        return outputs[0].transpose(0, 1).flatten(1)

    def _in_blocks(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """On a CPU, this takes a third of the time. A head's G queries ride as G rows."""
        outputs = torch.empty_like(queries)
        sources, targets = (
            t.unflatten(1, (len(keys), -1)).transpose(0, 1) for t in (queries, outputs)
        )
        for first in range(0, len(queries), _BLOCK_TOKENS):
            rows, start = slice(first, first + _BLOCK_TOKENS), self._start + first
            block = sources[:, rows]  # [H, tokens, G, D]
            seen = pages_for(start + block.shape[1]) * PAGE_TOKENS
            scores = torch.bmm(block.flatten(1, 2), keys[..., :seen])
            scores.view(*block.shape[:3], seen)[..., start:].add_(
                self._mask[rows, None, start:seen]
            )
            targets[:, rows] = torch.bmm(scores.softmax(-1), values[:, :seen]).view(block.shape)
        return outputs.flatten(1)


def _numbers(numbers: list[int] | list[list[int]], beside: Tensor) -> Tensor:
    return torch.tensor(numbers, device=beside.device)


def _range(count: int, beside: Tensor) -> Tensor:
    return torch.arange(count, device=beside.device)


def _mask(is_hidden: Tensor, like: Tensor) -> Tensor:
    return torch.where(is_hidden, -torch.inf, 0.0).to(like.dtype)
