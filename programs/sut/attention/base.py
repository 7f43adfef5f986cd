"""The base class that every attention implementation shares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor

from programs.sut.kv_cache import KVCache
from programs.sut.scheduler import PAGE_TOKENS, Batch, Chunk


@dataclass(frozen=True)
class Heads:
    queries: int
    kv: int
    size: int
    scaling: float


class Attention(ABC):
    """Attention for one batch. Its indices are computed once, for all layers on a device."""

    page_tokens = PAGE_TOKENS

    def __init__(
        self, batch: Batch, cache: KVCache, heads: Heads, cos: Tensor, sin: Tensor
    ) -> None:
        """`cos` and `sin` are the rotary embedding of each token's position, [T, D]."""
        self._cache, self._heads, self._cos, self._sin = cache, heads, cos, sin
        size = self.page_tokens
        places = ((cache.pages[c.sequence], i) for c in batch.chunks for i in range(c.start, c.end))
        self._slots = self._int_tensor([pages[i // size] * size + i % size for pages, i in places])

    @classmethod
    def page_shapes(cls, heads: Heads) -> list[tuple[int, ...]]:
        """The shapes of a page of keys and a page of values."""
        return [(cls.page_tokens, heads.kv, heads.size)] * 2

    @abstractmethod
    def attend(self, layer: int, heads: Tensor) -> Tensor:
        """Store the keys and values, and attend. `heads` is Q, K and V, [T, H * (G + 2), D]."""

    def _rotated(self, heads: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Apply the rotary embedding, and return the scaled queries, the keys and the values."""
        counts = [self._heads.queries, self._heads.kv]
        positional, values = heads.split([sum(counts), self._heads.kv], 1)
        first, second = positional.chunk(2, -1)
        rotated = (positional * self._cos[:, None]).addcmul_(
            torch.cat([-second, first], -1), self._sin[:, None]
        )
        queries, keys = rotated.split(counts, 1)
        return queries * self._heads.scaling, keys, values

    def _int_tensor(self, numbers: list[int] | list[list[int]]) -> Tensor:
        return torch.tensor(numbers, device=self._cos.device)

    def _page_table(self, chunks: list[Chunk], padding: int = 0) -> Tensor:
        """The page numbers of each sequence, [S, pages]."""
        owned = [self._cache.pages[chunk.sequence] for chunk in chunks]
        width = max(map(len, owned))
        return self._int_tensor([pages + [padding] * (width - len(pages)) for pages in owned])


def first_tokens(chunks: list[Chunk]) -> list[int]:
    """Where each chunk starts in the row, and then where the last one ends."""
    return list(accumulate((len(chunk.tokens) for chunk in chunks), initial=0))


def mask(is_hidden: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.where(is_hidden, -torch.inf, 0.0).to(dtype)
