"""Detects the fields of a system description on this machine."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

_ACCELERATOR_DETAILS = (
    *("model_name", "memory_capacity", "memory_configuration"),
    *("host_interconnect", "interconnect"),
)


def detect(device: str) -> dict[str, Any]:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {
        "number_of_nodes": 1,
        "host_memory_capacity": f"{memory / 2**30:.0f} GiB",
        "host_storage_capacity": f"{shutil.disk_usage('.').total / 1e9:.0f} GB",
        "operating_system": _operating_system(),
        **_processors(),
        **_accelerators(device),
    }


def _operating_system() -> str:
    kernel = f"{platform.system()} {platform.release()}"
    with suppress(OSError):
        return f"{platform.freedesktop_os_release()['PRETTY_NAME']}, {kernel}"
    return kernel


def _processors() -> dict[str, Any]:
    with suppress(OSError, LookupError):
        found = dict(re.findall(r"(?m)^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text()))
        return {  # For each key, the last processor's value is kept.
            "host_processor_model_name": found["model name"],
            "host_processors_per_node": int(found["physical id"]) + 1,
            "host_processor_core_count": int(found["cpu cores"]),
        }
    return {"host_processor_model_name": platform.machine()}


def _accelerators(device: str) -> dict[str, Any]:
    if device == "cpu":
        none = {f"accelerator_{detail}": "N/A" for detail in _ACCELERATOR_DETAILS}
        return none | {"accelerators_per_node": 0}
    query = ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader"]
    with suppress(OSError, subprocess.SubprocessError, LookupError):
        gpus = subprocess.check_output(query, text=True, timeout=60).splitlines()
        name, _, memory = gpus[0].rpartition(", ")
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        count = len(visible.split(",")) if visible else len(gpus)
        return {
            "accelerators_per_node": 1 if ":" in device else count,
            "accelerator_model_name": name,
            "accelerator_memory_capacity": memory,
        }
    return {"accelerators_per_node": 0}  # The driver reports no GPU.
