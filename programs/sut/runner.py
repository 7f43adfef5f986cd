"""Puts one batch through the model and picks each sequence's next token."""

from __future__ import annotations

import math
from collections import Counter
from itertools import accumulate

import torch
from torch import Tensor

from programs.protocol import Failure
from programs.sut.decoder import Decoder
from programs.sut.kv_cache import KVCache
from programs.sut.memory import free_bytes
from programs.sut.sampling import draw
from programs.sut.scheduler import Batch, Sequence

_SHARE_OF_FREE_MEMORY = 0.7  # The rest is for activations.


class ModelRunner:
    def __init__(
        self, decoder: Decoder, max_pages: int, eos_ids: list[int], min_new_tokens: int
    ) -> None:
        self._decoder = decoder
        self._eos_ids = eos_ids
        self._min_new_tokens = min_new_tokens

        devices = [layer.device for layer in decoder.layers]
        shapes = decoder.attention.page_shapes(decoder.heads)
        page_bytes = sum(map(math.prod, shapes)) * decoder.dtype.itemsize
        affordable = (
            int(_SHARE_OF_FREE_MEMORY * free_bytes(device)) // (page_bytes * layer_count)
            for device, layer_count in Counter(devices).items()
        )
        self.page_count = max(min(max_pages, *affordable), 0)
        page_tokens = decoder.attention.page_tokens
        self._cache = KVCache(self.page_count, page_tokens, shapes, decoder.dtype, devices)

    @torch.inference_mode()
    def next_tokens(self, batch: Batch) -> dict[Sequence, int]:
        """A sequence gets no token until its whole prompt has been processed."""
        chunks = batch.chunks
        ends = accumulate(len(chunk.tokens) for chunk in chunks)
        last = {c.sequence: end - 1 for c, end in zip(chunks, ends, strict=True) if c.yields_token}
        self._cache.grow(batch)
        logits = self._decoder.logits(batch, self._cache, list(last.values()) or [0])

        too_short = [i for i, s in enumerate(last) if len(s.generated) < self._min_new_tokens]
        for eos_id in self._eos_ids if too_short else ():
            logits[too_short, eos_id] = -torch.inf
        tops, tokens = _row_max(logits)
        if not tops.isfinite().all():
            raise Failure("the model's output is not finite. Try dtype=bfloat16 or float32.")
        for row, sequence in enumerate(last):
            if sequence.sampling:
                tokens[row] = draw(logits[row], sequence.sampling, len(sequence.generated))
        return dict(zip(last, tokens.tolist(), strict=False))

    def release(self, sequence: Sequence) -> None:
        self._cache.release(sequence)


def _row_max(logits: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's highest value and its first index. On a CPU, numpy is faster than torch here."""
    if logits.device.type != "cpu":
        return logits.max(-1)
    indices = torch.from_numpy(logits.float().numpy().argmax(-1))
    return logits.gather(1, indices[:, None]), indices
