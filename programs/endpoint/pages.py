"""Reads what a server says of itself from its information pages.

Only values that stay the same while a server runs are read. That rules out a model's `created`,
which vLLM, SGLang and llama.cpp set to the time of the request.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

UNKNOWN, NOT_SHOWN = "?", "none"
MODELS = "models"  # Stands for the served model's item in the list of models.
_MAX_LENGTH = 160
# SGLang's counters, its secrets, and what differs between replicas that are set up alike.
_NOT_SETTINGS = re.compile(r"^(last|avg)_|(key|host|port|seed|num_tokens|req_input_len)$")

Page = Any  # JSON, or the text of /metrics.
Reader = Callable[[Page], object]


def facts_in(pages: Mapping[str, Page], model: str) -> dict[str, str]:
    """A page that the server does not have is None. One that it did not deliver is left out."""
    return {name: _first(readers, pages) for name, readers in _sources(model).items()}


def _sources(model: str) -> dict[str, dict[str, Reader]]:
    """For each fact, the pages that may show it, best first."""
    return {
        "weights": {
            MODELS: lambda card: card.get("root") or _fields(card["meta"], "n_params", "size"),
            "/info": lambda tgi: tgi["model_sha"],
            "/api/tags": lambda ollama: {m["name"]: m["digest"] for m in ollama["models"]}[model],
        },
        "version": {
            "/version": lambda vllm: vllm["version"],
            "/props": lambda llama: llama["build_info"],
            "/server_info": lambda sglang: sglang["version"],
            "/get_server_info": lambda older_sglang: older_sglang["version"],
            "/info": lambda tgi: tgi["version"],
            "/api/version": lambda ollama: ollama["version"],
        },
        "context length": {
            MODELS: lambda card: card.get("max_model_len") or card["meta"]["n_ctx"],
        },
        "settings": {
            "/props": _llama_settings,
            "/server_info": lambda info: _digest(info.get("vllm_config") or _arguments(info)),
            "/get_server_info": lambda info: _digest(_arguments(info)),
            "/info": lambda tgi: tgi["max_total_tokens"] and _digest(tgi),
            "/metrics": lambda text: _digest(re.findall(r"(?m)^vllm:cache_config_info.*", text)),
        },
        # No server shows all of its settings, so any restart may have changed them.
        "start": {
            # llama.cpp and SGLang show no time, but each draws a random value when it starts.
            "/props": lambda llama: _digest(re.findall(r"media_(\w+)__>", llama["media_marker"])),
            "/server_info": lambda sglang: _fields(sglang, "random_seed"),
            "/get_server_info": lambda sglang: _fields(sglang, "random_seed"),
            "/metrics": _process_start,
        },
    }


def page_paths() -> list[str]:
    return sorted({path for readers in _sources("").values() for path in readers} - {MODELS})


def _first(readers: dict[str, Reader], pages: Mapping[str, Page]) -> str:
    for path, read in readers.items():
        if path not in pages:
            return UNKNOWN
        # Another kind of server may have a page of the same name.
        with suppress(LookupError, TypeError, AttributeError, ValueError, OverflowError):
            if value := read(pages[path]):
                text = " ".join(str(value).split())
                return text if len(text) <= _MAX_LENGTH else str(_digest(text))
    return NOT_SHOWN


def _llama_settings(props: Page) -> str | None:
    names = ("model_path", "total_slots", "chat_template")
    return _digest([props["default_generation_settings"], *map(props.get, names)])


def _arguments(info: Page) -> dict[str, object]:
    return {
        name: value
        for name, value in (info.items() if "model_path" in info else ())
        if not (isinstance(value, dict | list) or _NOT_SETTINGS.search(name))
    }


def _process_start(metrics: str) -> str:
    seconds = re.findall(r"(?m)^process_start_time_seconds(?:\{.*\})? (\S+)", metrics)[0]
    return datetime.fromtimestamp(float(seconds), UTC).isoformat(timespec="milliseconds")


def _fields(page: Page, *names: str) -> str:
    return " ".join(f"{name}={page[name]}" for name in names)


def _digest(value: object) -> str | None:
    text = json.dumps(value, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12] if value else None
