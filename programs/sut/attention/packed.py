"""CPU attention on our C kernels. Each page is one panel, whose layout c/panels.h describes."""

from __future__ import annotations

from torch import Tensor

from programs.sut import kernels
from programs.sut.attention.base import Attention, Heads, first_tokens
from programs.sut.kv_cache import KVCache
from programs.sut.scheduler import Batch

_SPAN_TOKENS = 48  # The number of tokens that a thread takes at a time.


class PackedAttention(Attention):
    page_tokens = kernels.PANEL

    def __init__(
        self, batch: Batch, cache: KVCache, heads: Heads, cos: Tensor, sin: Tensor
    ) -> None:
        super().__init__(batch, cache, heads, cos.contiguous(), sin.contiguous())
        self._table = self._page_table(batch.chunks)
        width, spans = self._table.shape[1], []
        for row, (chunk, first) in enumerate(
            zip(batch.chunks, first_tokens(batch.chunks), strict=False)
        ):
            for offset in range(0, len(chunk.tokens), _SPAN_TOKENS):
                count = min(_SPAN_TOKENS, len(chunk.tokens) - offset)
                spans.append([first + offset, count, chunk.start + offset, row * width])
        # The longest spans go first, so that the threads finish together.
        self._spans = self._int_tensor(
            sorted(spans, key=lambda span: -span[1] * (span[1] + span[2]))
        )

    def attend(self, layer: int, heads: Tensor) -> Tensor:
        pools, heads = (self._cache.keys[layer], self._cache.values[layer]), heads.contiguous()
        shape = self._heads.queries, self._heads.kv, self._heads.size
        kernels.call(
            "rotate_and_store", heads, self._cos, self._sin, self._slots, *pools, len(heads), *shape
        )
        outputs = heads.new_empty(len(heads), self._heads.queries * self._heads.size)
        kernels.call(
            *("attend", outputs, heads, *pools, self._spans, self._table),
            *(len(self._spans), self._table.shape[1], *shape, float(self._heads.scaling)),
        )
        return outputs
