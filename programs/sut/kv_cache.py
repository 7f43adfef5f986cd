"""Keys and values in pages, which sequences take as they grow.

Freed pages are used again before new ones, so on a CPU the rest of the pool takes no memory.
"""

from __future__ import annotations

import torch

from programs.sut.scheduler import PAGE_TOKENS, Sequence, pages_for


class KVCache:
    def __init__(
        self,
        page_count: int,
        kv_heads: int,
        head_size: int,
        dtype: torch.dtype,
        layer_devices: list[torch.device],
    ) -> None:
        def pools(*page_shape: int) -> list[torch.Tensor]:
            shape = (page_count, kv_heads, *page_shape)
            return [torch.empty(shape, dtype=dtype, device=device) for device in layer_devices]

        # Keys lie on their side, so that scores, like outputs, are weighted sums of rows.
        self.keys = pools(head_size, PAGE_TOKENS)
        self.values = pools(PAGE_TOKENS, head_size)
        self.pages: dict[Sequence, list[int]] = {}
        self.pages_touched = 0
        self._freed: list[int] = []

    def grow(self, sequence: Sequence, tokens: int) -> None:
        """Give the sequence room for that many tokens."""
        pages = self.pages.setdefault(sequence, [])
        while len(pages) < pages_for(tokens):
            pages.append(self._freed.pop() if self._freed else self._new_page())

    def release(self, sequence: Sequence) -> None:
        self._freed += self.pages.pop(sequence)

    def _new_page(self) -> int:
        for pool in self.keys + self.values:  # A mask hides old values, but not a NaN.
            pool[self.pages_touched].zero_()
        self.pages_touched += 1
        return self.pages_touched - 1
