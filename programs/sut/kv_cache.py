"""Keys and values in pages. The pages in use are always the first ones, with no gaps.

That lets one batched product over a slice of the pool serve every sequence, whatever their lengths,
with nothing gathered and under a page of padding each. And since the rest of the pool is never
touched, on a CPU it takes no memory.
"""

from __future__ import annotations

import torch

from programs.sut.scheduler import PAGE_TOKENS, Sequence, pages_for

# oneDNN compiles a kernel for each new shape, so the slice grows in steps of this many pages.
PAGE_STRIDE = 8


class KVCache:
    def __init__(
        self,
        page_count: int,
        kv_heads: int,
        head_size: int,
        dtype: torch.dtype,
        layer_devices: list[torch.device],
    ) -> None:
        # One [key or value, page, kv_head, token, head_size] for each layer.
        shape = (2, _round_up(page_count), kv_heads, PAGE_TOKENS, head_size)
        self.layers = [torch.empty(shape, dtype=dtype, device=device) for device in layer_devices]
        self.pages: dict[Sequence, list[int]] = {}
        self._owners: list[Sequence] = []
        self._cleared = 0

    @property
    def span(self) -> int:
        """How many pages attention looks at."""
        return _round_up(len(self._owners))

    def grow(self, sequence: Sequence, tokens: int) -> list[int]:
        """Give the sequence room for that many tokens, and return its pages."""
        pages = self.pages.setdefault(sequence, [])
        while len(pages) < pages_for(tokens):
            pages.append(len(self._owners))
            self._owners.append(sequence)
        if self.span > self._cleared:
            for layer in self.layers:  # A mask hides old values, but not a NaN in fresh memory.
                layer[:, self._cleared : self.span] = 0
            self._cleared = self.span
        return pages

    def release(self, sequences: list[Sequence]) -> None:
        """Free their pages, and move the last pages of the pool into the gaps."""
        freed = {page for sequence in sequences for page in self.pages.pop(sequence)}
        remaining = len(self._owners) - len(freed)
        gaps = sorted(page for page in freed if page < remaining)
        movers = [page for page in range(remaining, len(self._owners)) if page not in freed]
        for gap, mover in zip(gaps, movers, strict=True):
            owner = self._owners[gap] = self._owners[mover]
            self.pages[owner][self.pages[owner].index(mover)] = gap
        del self._owners[remaining:]
        if gaps:
            targets, sources = torch.tensor(gaps), torch.tensor(movers)
            for layer in self.layers:
                layer[:, targets] = layer[:, sources]


def _round_up(pages: int) -> int:
    return -(-pages // PAGE_STRIDE) * PAGE_STRIDE
