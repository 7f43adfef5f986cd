"""The request keys that model.yaml and evaluation.yaml, in recipes/evaluation, provide."""

from __future__ import annotations

from typing import TypedDict

from programs.protocol import Need


class ModelRequest(TypedDict):
    model: Need
    model_path: str | None
    hf_model: str | None
    dtype: str


class EvaluationRequest(ModelRequest):
    device: str | None
