"""Puts one batch through the model and picks each sequence's next token."""

from __future__ import annotations

from collections import Counter
from itertools import accumulate

import torch

from programs.protocol import Failure
from programs.sut.attention import Step
from programs.sut.decoder import Decoder
from programs.sut.kv_cache import KVCache
from programs.sut.memory import free_bytes
from programs.sut.sampling import draw
from programs.sut.scheduler import PAGE_TOKENS, Batch, Sequence

_SHARE_OF_FREE_MEMORY = 0.7  # The rest is for activations.


class Runner:
    def __init__(
        self, decoder: Decoder, most_pages: int, eos_ids: list[int], min_new_tokens: int
    ) -> None:
        self._decoder = decoder
        self._eos_ids = eos_ids
        self._min_new_tokens = min_new_tokens

        devices = [layer.device for layer in decoder.layers]
        kv_heads, head_size = decoder.config.num_key_value_heads, decoder.head_size
        page_bytes = 2 * kv_heads * PAGE_TOKENS * head_size * decoder.dtype.itemsize
        affordable = (
            int(_SHARE_OF_FREE_MEMORY * free_bytes(device)) // (page_bytes * layer_count)
            for device, layer_count in Counter(devices).items()
        )
        self.page_count = max(min(most_pages, *affordable), 0)
        self._cache = KVCache(self.page_count, kv_heads, head_size, decoder.dtype, devices)

    @torch.inference_mode()
    def next_tokens(self, batch: Batch) -> dict[Sequence, int]:
        """A sequence whose prompt is not yet all in gets none."""
        chunks = batch.chunks
        ends = accumulate(len(chunk.tokens) for chunk in chunks)
        last = {c.sequence: end - 1 for c, end in zip(chunks, ends, strict=True) if c.yields_token}
        logits = self._decoder.logits(
            [token for chunk in chunks for token in chunk.tokens],
            [i for chunk in chunks for i in range(chunk.start, chunk.end)],
            Step(batch, self._cache),
            rows=torch.tensor(list(last.values()) or [0]),
        )

        too_short = [i for i, s in enumerate(last) if len(s.generated) < self._min_new_tokens]
        for eos_id in self._eos_ids if too_short else ():
            logits[too_short, eos_id] = -torch.inf
        best = logits.max(-1)
        if not best.values.isfinite().all():
            raise Failure("the model's output is not finite. Try dtype=bfloat16 or float32.")
        return {
            s: draw(logits[row], s.sampling, len(s.generated)) if s.sampling else greedy
            for row, (s, greedy) in enumerate(zip(last, best.indices.tolist(), strict=False))
        }

    def release(self, sequence: Sequence) -> None:
        self._cache.release(sequence)
