"""GPU attention on torch's fused kernels. It never synchronises with the GPU, or uses cuDNN."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.varlen import varlen_attn
from torch.nn.functional import scaled_dot_product_attention

from programs.sut.attention.base import Attention, Heads, first_tokens, mask
from programs.sut.kv_cache import KVCache
from programs.sut.scheduler import Batch, Chunk

# Takes the queries, the key pool and the value pool.
Kernel = Callable[[Tensor, Tensor, Tensor], Tensor]
# Window sizes. The causal one is aligned to the last key, so a chunk sees the chunks before it.
_CAUSAL, _ALL_KEYS = (-1, 0), (-1, -1)
_WITHOUT_CUDNN = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]
_MAX_GATHERED_TOKENS = 1 << 17


class _FusedAttention(Attention):
    """Runs decodes separately from prompts: the kernels are far faster with one query each."""

    def __init__(
        self, batch: Batch, cache: KVCache, heads: Heads, cos: Tensor, sin: Tensor
    ) -> None:
        super().__init__(batch, cache, heads, cos, sin)
        groups = [chunks for chunks in self._groups(batch) if chunks]
        self._sizes = [first_tokens(chunks)[-1] for chunks in groups]
        self._kernels = list(map(self._kernel_for, groups))

    def attend(self, layer: int, heads: Tensor) -> Tensor:
        queries, *new = self._rotated(heads)
        pools = self._cache.keys[layer], self._cache.values[layer]
        for pool, tokens in zip(pools, new, strict=True):
            pool.flatten(0, 1).index_copy_(0, self._slots, tokens)
        shares = zip(self._kernels, queries.split(self._sizes), strict=True)
        return torch.cat([kernel(share, *pools) for kernel, share in shares]).flatten(1)

    @abstractmethod
    def _groups(self, batch: Batch) -> Iterator[list[Chunk]]:
        """The chunks in order, grouped by kernel call."""

    @abstractmethod
    def _kernel_for(self, chunks: list[Chunk]) -> Kernel: ...


class FlashAttention(_FusedAttention):
    """Variable-length attention that reads the pages in place.

    Needs 16 bits and an A100 or later.
    """

    page_tokens = 256  # The smallest page that FlashAttention 2 accepts.

    def _groups(self, batch: Batch) -> Iterator[list[Chunk]]:
        yield from (batch.decodes, batch.prefills)

    def _kernel_for(self, chunks: list[Chunk]) -> Kernel:
        lengths = [chunk.end for chunk in chunks]
        most_queries = max(len(chunk.tokens) for chunk in chunks)
        used = self._int_tensor([0, *lengths]).int()
        attend: Kernel = partial(  # type: ignore[assignment]
            varlen_attn,
            cu_seq_q=self._int_tensor(first_tokens(chunks)).int(),
            cu_seq_k=used.cumsum(0, dtype=torch.int32),
            max_q=most_queries,
            max_k=max(lengths),
            scale=1.0,
            # A lone query sees every key either way. But only without a window does the kernel
            # group the heads that share a key, and split a long sequence over the GPU.
            window_size=_ALL_KEYS if most_queries == 1 else _CAUSAL,
            enable_gqa=True,
            seqused_k=used[1:].clone(),
            block_table=self._page_table(chunks).int(),
        )
        return attend


class GatheredAttention(_FusedAttention):
    """For float32 and older GPUs. It copies each sequence's pages into a masked row."""

    def _groups(self, batch: Batch) -> Iterator[list[Chunk]]:
        longest = max((chunk.end for chunk in batch.decodes), default=1)
        count = max(_MAX_GATHERED_TOKENS // longest, 1)
        yield from (batch.decodes[i : i + count] for i in range(0, len(batch.decodes), count))
        yield from ([chunk] for chunk in batch.prefills)

    def _kernel_for(self, chunks: list[Chunk]) -> Kernel:
        """All the chunks have the same length.

        The G queries that share a key-value head become G rows, so no key is repeated.
        """
        table, group = self._page_table(chunks), self._heads.queries // self._heads.kv
        positions = self._int_tensor([list(range(chunk.start, chunk.end)) for chunk in chunks])
        by_row = positions[:, :, None].expand(-1, -1, group).flatten(1)
        seen = torch.arange(table.shape[1] * self.page_tokens, device=table.device)
        hidden = mask(seen > by_row[:, None, :, None], self._cos.dtype)

        def attend(queries: Tensor, key_pool: Tensor, value_pool: Tensor) -> Tensor:
            rows = queries.unflatten(0, positions.shape).unflatten(2, (-1, group)).transpose(1, 2)
            keys, values = (p[table].flatten(1, 2).transpose(1, 2) for p in (key_pool, value_pool))
            with sdpa_kernel(_WITHOUT_CUDNN):
                outputs = scaled_dot_product_attention(
                    rows.flatten(2, 3), keys, values, hidden, scale=1
                )
            return torch.unflatten(outputs, 2, (-1, group)).transpose(1, 2).reshape(queries.shape)

        return attend
