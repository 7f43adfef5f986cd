"""Attention for any CPU, built from torch's standard operators."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from programs.sut.attention.base import Attention, Heads, mask
from programs.sut.kv_cache import KVCache
from programs.sut.linear import working_dtype
from programs.sut.scheduler import PAGE_TOKENS, Batch, Chunk, pages_for

_BLOCK_TOKENS = 128  # The scores of this many queries stay in a processor's cache.


class PortableAttention(Attention):
    def __init__(
        self, batch: Batch, cache: KVCache, heads: Heads, cos: Tensor, sin: Tensor
    ) -> None:
        super().__init__(batch, cache, heads, cos, sin)
        self._pages, self._offsets = self._slots // PAGE_TOKENS, self._slots % PAGE_TOKENS
        self._parts: list[_Decodes | _Prefill] = [
            _Prefill(chunk, self._page_table([chunk])[0], cos.dtype) for chunk in batch.prefills
        ]
        self._sizes = [len(chunk.tokens) for chunk in batch.prefills]
        if batch.decodes:
            table = self._page_table(batch.decodes, padding=-1)
            ends = self._int_tensor([chunk.end for chunk in batch.decodes])
            self._parts.insert(0, _Decodes(table, ends, heads, cos.dtype))
            self._sizes.insert(0, len(batch.decodes))

    @classmethod
    def page_shapes(cls, heads: Heads) -> list[tuple[int, ...]]:
        """Keys are stored transposed, so that scores, like outputs, are weighted sums of rows."""
        return [(heads.kv, heads.size, PAGE_TOKENS), (heads.kv, PAGE_TOKENS, heads.size)]

    def attend(self, layer: int, heads: Tensor) -> Tensor:
        queries, keys, values = self._rotated(heads)
        key_pool, value_pool = self._cache.keys[layer], self._cache.values[layer]
        key_pool[self._pages, :, :, self._offsets] = keys
        value_pool[self._pages, :, self._offsets] = values
        shares = zip(self._parts, queries.split(self._sizes), strict=True)
        return torch.cat([part.attend(share, key_pool, value_pool) for part, share in shares])


class _Decodes:
    """Attention for one new token in each of S sequences, whatever their lengths.

    `embedding_bag` sums weighted rows in place, so no page is copied or read needlessly. It also
    reads memory twice as fast as a batch of small matrix products does.
    """

    def __init__(self, table: Tensor, ends: Tensor, shape: Heads, dtype: torch.dtype) -> None:
        heads, kv_heads, head_size, width = shape.queries, shape.kv, shape.size, table.shape[1]
        # A cell is one query head and one page. In a grid of [S, H * G, width], some are padding.
        is_real = (table >= 0)[:, None].expand(-1, heads, -1)
        self._cells = is_real.flatten().nonzero()[:, 0]
        self._grid = is_real.flatten().cumsum(0) - 1
        self._query_of_cell = self._cells // width
        kv_head = torch.arange(heads)[:, None] // (heads // kv_heads)
        blocks = (table[:, None] * kv_heads + kv_head).flatten()[self._cells, None].int()

        self._key_rows = blocks * head_size + torch.arange(head_size).int()
        self._value_rows = (blocks * PAGE_TOKENS + torch.arange(PAGE_TOKENS).int()).flatten()
        row_counts = is_real.sum(-1).flatten() * PAGE_TOKENS
        self._first_value_rows = (row_counts.cumsum(0) - row_counts).int()
        self._mask = mask(torch.arange(width * PAGE_TOKENS) >= ends[:, None, None], dtype)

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
    """Attention for a chunk of one prompt."""

    def __init__(self, chunk: Chunk, pages: Tensor, dtype: torch.dtype) -> None:
        self._start, self._pages = chunk.start, pages
        seen = torch.arange(len(pages) * PAGE_TOKENS)
        self._mask = mask(seen > seen[chunk.start : chunk.end, None], dtype)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        keys = keys.index_select(0, self._pages).permute(1, 2, 0, 3).flatten(2)  # [H, D, seen]
        values = values.index_select(0, self._pages).transpose(0, 1).flatten(1, 2)  # [H, seen, D]
        dtype = working_dtype(queries.dtype)
        return self._in_blocks(queries.to(dtype), keys.to(dtype), values.to(dtype)).to(
            queries.dtype
        )

    def _in_blocks(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Attend in blocks of queries, which takes a third of the time of torch's attention.

        The G queries that share a key-value head become G rows.
        """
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
