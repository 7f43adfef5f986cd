"""Checks a model's parameters before anything is downloaded."""

from __future__ import annotations

import json
import re
from pathlib import Path

from programs.fetch.checkpoint import require_complete
from programs.inputs import path_at_hand
from programs.models.requests import EvaluationRequest, ModelRequest
from programs.protocol import Failure
from programs.sut.forecast import warning_lines


def check_model(request: EvaluationRequest) -> None:
    check_source(request)
    check_device(request["device"])
    for line in warning_lines(request, path_at_hand(request, "model", "model_path")):
        print(line)


def require_one_model(request: ModelRequest) -> None:
    if bool(request["model_path"]) == bool(request["hf_model"]):
        raise Failure("name one model, with model_path=FOLDER or hf_model=ORG/NAME.")


def check_source(request: ModelRequest) -> None:
    require_one_model(request)
    if model := path_at_hand(request, "model", "model_path"):
        require_complete(model)


def check_device(device: str | None) -> None:
    if device and not re.fullmatch(r"cpu|cuda(:\d+)?", device):
        raise Failure(f"device must be cpu, cuda or cuda:N, not {device!r}.")


def context_of(folder: Path) -> float:
    """The model's context length, or infinity if its config.json does not give one."""
    try:
        config = json.loads((folder / "config.json").read_bytes())
        return int(config.get("max_position_embeddings") or config["n_positions"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return float("inf")
