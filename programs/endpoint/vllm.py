"""Builds the command that serves a checkpoint with vLLM, following MLPerf's rules."""

from __future__ import annotations

import json
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from programs.asking import ask, path_of
from programs.endpoint.parameters import VllmRequest
from programs.fetch.tokenizer_files import read_json_object
from programs.protocol import Failure

PINNED = "vllm==0.35.0"
_ENVIRONMENT = {
    "requirements": [PINNED],
    "python_version": f"{sys.version_info.major}.{sys.version_info.minor}",
}
_RESERVED_OPTIONS = ("--host", "--port", "--uds", "--model", "--tensor-parallel-size", "-tp")
_SPECULATION_OPTIONS = ("--speculative", "--spec-", "-sc")
_PARALLEL_OPTIONS = ("--data-parallel-size", "-dp", "--pipeline-parallel-size", "-pp")


def installed_vllm() -> str | None:
    beside_axs = Path(os.environ.get("AXS_PYTHON", sys.executable)).parent
    return shutil.which("vllm", path=os.pathsep.join([*os.get_exec_path(), str(beside_axs)]))


def plan_line() -> str:
    found = installed_vllm()
    return f"it starts {found}" if found else f"it first installs {PINNED}, which takes several GB"


def plan_lines(request: VllmRequest) -> list[str]:
    if installed_vllm():
        return [plan_line()]
    return [plan_line(), f"later: {json.dumps(['python_env', *_ENVIRONMENT.items()])}"]


def find_vllm() -> tuple[str, dict[str, str]]:
    """Return the path of vllm, and its python_env dependency if axs had to install it."""
    if found := installed_vllm():
        return found, {}
    name = ask("python_env", _ENVIRONMENT)
    return str(Path(path_of(name)).with_name("vllm")), {"vllm": name}


def extra_arguments(request: VllmRequest) -> list[str]:
    try:
        words = shlex.split(request["vllm_args"] or "")
    except ValueError as error:
        raise Failure(f"cannot read vllm_args: {error}.") from None
    if reserved := [option for option in _options(words) if option in _RESERVED_OPTIONS]:
        raise Failure(
            f"axs sets {reserved[0]} itself, so vllm_args cannot contain it. To set the tensor "
            "parallel size, use tensor_parallel_size=."
        )
    return words


def departures_from_rules(request: VllmRequest, allows_speculation: bool) -> list[str]:
    options, found = _options(extra_arguments(request)), []
    if "--enable-prefix-caching" in options:
        found.append("vLLM was told to reuse prefixes across queries")
    if not allows_speculation and any(
        option.startswith(_SPECULATION_OPTIONS) for option in options
    ):
        found.append("vLLM was told to decode speculatively")
    return found


def gpus_used(request: VllmRequest, tensor_parallel_size: int) -> int | None:
    """Return None if vllm_args has --config, since that file may change the number."""
    words = [part for word in extra_arguments(request) for part in word.split("=", 1)]
    if "--config" in words:
        return None
    sizes = {
        name: value
        for name, value in pairwise(words)
        if name.replace("_", "-") in _PARALLEL_OPTIONS
    }
    copies = math.prod(int(size) for size in sizes.values() if size.isdecimal())
    return tensor_parallel_size * copies if _gpu_count() else 0


def arguments(request: VllmRequest, tensor_parallel_size: int) -> list[str]:
    """The user's arguments come last, so that they override ours."""
    return [
        *("serve", request["model"]["path"], "--host", "127.0.0.1", "--port", "{port}"),
        # The default name is the model's path, which differs between machines.
        *("--served-model-name", "model"),
        *("--tensor-parallel-size", str(tensor_parallel_size)),
        "--no-enable-prefix-caching",
        *("--generation-config", "vllm"),  # Ignore the checkpoint's sampling defaults.
        *extra_arguments(request),
    ]


def tensor_parallel_size(request: VllmRequest) -> int:
    """The default is the largest number of available GPUs that divides the attention heads."""
    config = read_json_object(Path(request["model"]["path"], "config.json"))
    heads = (config.get("text_config") or config).get("num_attention_heads") or 0
    fitting = (count for count in range(_gpu_count(), 0, -1) if heads % count == 0)
    return request["tensor_parallel_size"] or next(fitting, 1)


def _gpu_count() -> int:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return len([gpu for gpu in visible.split(",") if gpu.strip() not in ("", "-1")])
    with suppress(OSError, subprocess.SubprocessError):
        listed = subprocess.check_output(["nvidia-smi", "-L"], text=True, timeout=60)
        return len(re.findall(r"(?m)^GPU \d", listed))
    return 0


def _options(words: list[str]) -> list[str]:
    return [word.partition("=")[0].replace("_", "-") for word in words if word.startswith("-")]
