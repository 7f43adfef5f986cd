"""The model and tokenizer that a request names."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from programs.fetch.checkpoint import count_weights
from programs.llm.tokenizers import load_tokenizer
from programs.models.requests import EvaluationRequest
from programs.protocol import say


def open_model(request: EvaluationRequest) -> tuple[Any, Any, str]:
    """With the device that it is on."""
    from programs.sut.memory import require_room_for_weights  # torch takes seconds.
    from programs.sut.model import choose_device, load_model

    path, dtype = Path(request["model"]["path"]), request["dtype"]
    device = choose_device(request["device"])
    require_room_for_weights(count_weights(path) or 0, dtype, device)
    say(f"loading the model in {dtype} on {device}")
    return load_model(path, device, dtype), load_tokenizer(path), device
