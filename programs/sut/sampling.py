"""Samples a token. The draw depends on the sample's seed and position, not on the batch."""

from __future__ import annotations

import random

import torch

from programs.llm.system import Sampling


def draw(logits: torch.Tensor, sampling: Sampling, position: int) -> torch.Tensor:
    """Apply temperature, top-k and then top-p, like transformers and vLLM, with no GPU sync."""
    values, tokens = logits.float(), None
    if sampling.top_k or sampling.top_p < 1:  # Only top-k and top-p need the slow sort.
        values, tokens = values.topk(min(sampling.top_k or len(logits), len(logits)))
    cumulative = (values / sampling.temperature).softmax(0).double().cumsum(0)
    kept = cumulative[-1:]
    if sampling.top_p < 1:
        last = torch.searchsorted(cumulative, sampling.top_p).clamp(max=len(cumulative) - 1)
        kept = cumulative[last[None]]
    place = torch.searchsorted(
        cumulative, random.Random(f"{sampling.seed} {position}").random() * kept
    )
    return (place if tokens is None else tokens[place])[0]
