"""The parameters of `framework=openai`, as request.json gives them."""

from __future__ import annotations

from typing import TypedDict

from programs.protocol import Need


class EndpointRequest(TypedDict):
    model: Need
    model_path: str | None
    hf_model: str | None
    tokenizer_path: str | None
    endpoint_url: str | None
    server_command: str | None
    served_model: str | None
    concurrency: int
    request_timeout_s: float
    server_start_timeout_s: float
