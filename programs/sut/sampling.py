"""Draws a token. The draw depends on a sample's seed and position, and so not on the batch."""

from __future__ import annotations

import random

import torch

from programs.llm.system import Sampling


def draw(logits: torch.Tensor, sampling: Sampling, position: int) -> int:
    """Temperature, then top-k, then top-p, in the order of transformers and vLLM."""
    best = logits.float().topk(min(sampling.top_k or len(logits), len(logits)))
    cumulative = (best.values / sampling.temperature).softmax(0).double().cumsum(0)
    last = min(int(torch.searchsorted(cumulative, sampling.top_p)), len(cumulative) - 1)
    point = random.Random(f"{sampling.seed} {position}").random() * float(cumulative[last])
    return int(best.indices[torch.searchsorted(cumulative, point)])
