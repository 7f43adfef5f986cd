"""Loads a checkpoint as the stock transformers model, with our attention in it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from programs.protocol import Failure
from programs.sut.attention import ATTENTION_NAME, paged_attention
from programs.sut.linear import prepack_linear_layers


def choose_device(asked: str | None) -> str:
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if asked is None:
        return "cuda" if gpus else "cpu"
    if asked != "cpu" and int(asked.partition(":")[2] or 0) >= gpus:
        raise Failure(f"device={asked}, but torch {torch.__version__} sees {gpus} GPUs here.")
    return asked


def load_config(path: Path) -> Any:
    return transformers.AutoConfig.from_pretrained(path, trust_remote_code=False)


def load_model(path: Path, device: str, dtype: str, paged: bool) -> Any:
    transformers.logging.disable_progress_bar()
    transformers.AttentionInterface.register(ATTENTION_NAME, paged_attention)
    model, report = transformers.AutoModelForCausalLM.from_pretrained(
        path,
        dtype=getattr(torch, dtype),
        device_map={"cpu": None, "cuda": "auto"}.get(device, device),
        attn_implementation=ATTENTION_NAME if paged else None,
        trust_remote_code=False,
        output_loading_info=True,
    )
    # transformers fills what is missing with random numbers, and only warns.
    if missing := sorted(report["missing_keys"]):
        raise Failure(f"{path} lacks {len(missing)} of the model's weights, such as {missing[0]}.")
    if device != "cpu" and any(weight.device.type != "cuda" for weight in model.parameters()):
        raise Failure(f"the model does not fit the GPUs in {dtype}. Try dtype=bfloat16.")
    if device == "cpu" and paged:
        prepack_linear_layers(model)
    return model.eval()


@contextmanager
def explaining_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        is_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not is_memory and "allocate memory" not in str(error):
            raise
        raise Failure(
            f"out of memory: {str(error).strip() or 'an allocation failed'}\n"
            "Try dtype=bfloat16, or a smaller batch_size."
        ) from None
