"""The paged KV cache. A sequence takes more pages as it grows.

Freed pages are reused before new ones, so on a CPU the untouched part of the pool takes no memory.
"""

from __future__ import annotations

import torch

from programs.sut.scheduler import Batch, Sequence, pages_for


class KVCache:
    def __init__(
        self,
        page_count: int,
        page_tokens: int,
        page_shapes: list[tuple[int, ...]],
        dtype: torch.dtype,
        layer_devices: list[torch.device],
    ) -> None:
        self._page_tokens = page_tokens
        self.keys, self.values = (
            [
                torch.empty(page_count, *shape, dtype=dtype, device=device)
                for device in layer_devices
            ]
            for shape in page_shapes
        )
        self.pages: dict[Sequence, list[int]] = {}
        self.pages_touched = 0
        self._freed: list[int] = []

    def grow(self, batch: Batch) -> None:
        """Give each sequence room for its chunk."""
        for chunk in batch.chunks:
            pages = self.pages.setdefault(chunk.sequence, [])
            while len(pages) < pages_for(chunk.end, self._page_tokens):
                pages.append(self._freed.pop() if self._freed else self._new_page())

    def release(self, sequence: Sequence) -> None:
        self._freed += self.pages.pop(sequence)

    def _new_page(self) -> int:
        for pool in self.keys + self.values:  # Masking hides leftover values, but not a NaN.
            pool[self.pages_touched].zero_()
        self.pages_touched += 1
        return self.pages_touched - 1
