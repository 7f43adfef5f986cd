"""Assigns GPUs to the model's replicas, and layers to each replica's GPUs."""

from __future__ import annotations

import copy
import math

import torch
from transformers import AutoModelForCausalLM, PreTrainedConfig, PreTrainedModel
from transformers.integrations.accelerate import compute_module_sizes, infer_auto_device_map
from transformers.quantizers import HfQuantizer
from transformers.quantizers.auto import get_hf_quantizer

from programs.protocol import Failure

# The most of a replica's memory that weights may take. A smaller KV cache would limit batches.
_SHARE_FOR_WEIGHTS = 0.75
_SHARES_TRIED = range(1, 19)  # Twentieths of each GPU's free memory. The last tenth stays free.


def replica_groups(sizes: list[int], weight_bytes: int, asked: int | None) -> list[list[int]]:
    """The GPUs of each replica, given each GPU's memory. The default is as many replicas as fit."""
    if asked and asked > len(sizes):
        raise Failure(f"replicas={asked} needs {asked} GPUs, but there are only {len(sizes)}.")
    fewest = math.ceil(weight_bytes / (_SHARE_FOR_WEIGHTS * min(sizes))) or len(sizes)
    count = asked or max(len(sizes) // fewest, 1)
    return [
        list(range(n * len(sizes) // count, (n + 1) * len(sizes) // count)) for n in range(count)
    ]


def spread_over(
    free: dict[int, int], config: PreTrainedConfig, dtype: torch.dtype
) -> dict[str, int]:
    """Build accelerate's device map from each GPU's free bytes. No layer is split or offloaded.

    It uses the smallest share of each GPU's memory that fits, so all have room for a KV cache.
    """
    model, quantizer = _without_weights(config, dtype)
    for share in _SHARES_TRIED:
        placed: dict[str, int] = infer_auto_device_map(
            model,
            max_memory={gpu: size * share // 20 for gpu, size in free.items()},
            no_split_module_classes=set(model._no_split_modules or ()),
            offload_buffers=True,
            hf_quantizer=quantizer,
        )
        if set(placed.values()) <= free.keys():
            return dict(placed)
    needed = compute_module_sizes(model, quantizer)[0][""]
    sizes = " + ".join(f"{size / 1e9:.3g}" for size in free.values())
    raise Failure(
        "the model does not fit the GPUs: its weights take "
        f"{needed / 1e9:.3g} GB, and a layer cannot be split. The GPUs "
        f"have {sizes} GB free, of which a tenth is kept for the KV cache. Try dtype=bfloat16, or "
        "more GPUs."
    )


def _without_weights(
    config: PreTrainedConfig, dtype: torch.dtype
) -> tuple[PreTrainedModel, HfQuantizer | None]:
    """The model as `from_pretrained` will build it here, and its quantizer if it has one."""
    quantizer, config, _ = get_hf_quantizer(copy.deepcopy(config), None, "auto", True, {})
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(config, dtype=dtype)
        if quantizer:
            quantizer.preprocess_model(model, dtype=dtype)
    model.tie_weights()
    return model, quantizer
