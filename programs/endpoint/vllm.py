"""The command that serves a checkpoint with vLLM, as MLPerf's rules demand."""

from __future__ import annotations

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
_OURS = ("--host", "--port", "--uds", "--model", "--tensor-parallel-size", "-tp")
_SPECULATION = ("--speculative", "--spec-", "-sc")
_COPIES = ("--data-parallel-size", "-dp", "--pipeline-parallel-size", "-pp")


def installed_vllm() -> str | None:
    beside_axs = Path(os.environ.get("AXS_PYTHON", sys.executable)).parent
    return shutil.which("vllm", path=os.pathsep.join([*os.get_exec_path(), str(beside_axs)]))


def plan_line() -> str:
    found = installed_vllm()
    return f"it starts {found}" if found else f"it first installs {PINNED}, which takes several GB"


def find_vllm() -> tuple[str, dict[str, str]]:
    """Its path, and the entry that it is in if axs had to build one."""
    if found := installed_vllm():
        return found, {}
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    name = ask("python_env", {"requirements": [PINNED], "python_version": version})
    return str(Path(path_of(name)).with_name("vllm")), {"vllm": name}


def extra_arguments(request: VllmRequest) -> list[str]:
    try:
        words = shlex.split(request["vllm_args"] or "")
    except ValueError as error:
        raise Failure(f"cannot read vllm_args: {error}.") from None
    if taken := [option for option in _options(words) if option in _OURS]:
        raise Failure(f"axs sets {taken[0]} itself. For -tp, give tensor_parallel_size=.")
    return words


def departures_from_rules(request: VllmRequest, allows_speculation: bool) -> list[str]:
    options, found = _options(extra_arguments(request)), []
    if "--enable-prefix-caching" in options:
        found.append("vLLM was told to reuse prefixes across queries")
    if not allows_speculation and any(option.startswith(_SPECULATION) for option in options):
        found.append("vLLM was told to decode speculatively")
    return found


def gpus_used(request: VllmRequest, tensor_parallel_size: int) -> int | None:
    """None if a configuration file may say otherwise."""
    words = [part for word in extra_arguments(request) for part in word.split("=", 1)]
    if "--config" in words:
        return None
    sizes = {name: value for name, value in pairwise(words) if name.replace("_", "-") in _COPIES}
    copies = math.prod(int(size) for size in sizes.values() if size.isdecimal())
    return tensor_parallel_size * copies if _gpu_count() else 0


def arguments(request: VllmRequest, tensor_parallel_size: int) -> list[str]:
    """The user's come last, and so win."""
    return [
        *("serve", request["model"]["path"], "--host", "127.0.0.1", "--port", "{port}"),
        *("--served-model-name", "model"),  # Its path would differ from machine to machine.
        *("--tensor-parallel-size", str(tensor_parallel_size)),
        "--no-enable-prefix-caching",
        *("--generation-config", "vllm"),  # Not the checkpoint's sampling defaults.
        *extra_arguments(request),
    ]


def tensor_parallel_size(request: VllmRequest) -> int:
    """By default as many of the GPUs as the attention heads can be shared among."""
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
