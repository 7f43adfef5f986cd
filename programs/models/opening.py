"""Loads the model and tokenizer that a request names."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from programs.llm.tokenizers import Tokenizer, load_tokenizer
from programs.models.requests import EvaluationRequest
from programs.protocol import say
from programs.sut.forecast import resolved_dtype, weight_bytes

if TYPE_CHECKING:
    from transformers import PreTrainedModel


def open_model(request: EvaluationRequest) -> tuple[PreTrainedModel, Tokenizer, str]:
    """Return the model, its tokenizer and its device."""
    from programs.sut.memory import require_room_for_weights  # torch is slow to import.
    from programs.sut.model import choose_device, load_model

    dtype = resolved_dtype(request["dtype"], path := Path(request["model"]["path"]))
    device = choose_device(request["device"])
    require_room_for_weights(weight_bytes(path, dtype), dtype, device)
    say(f"loading the model in {dtype} on {device}")
    return load_model(path, device, dtype), load_tokenizer(path), device
