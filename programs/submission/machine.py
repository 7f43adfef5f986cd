"""Detects the fields of a system description on this machine."""

from __future__ import annotations

import os
import platform
import re
import shutil
from contextlib import suppress
from pathlib import Path

from programs.endpoint.gpus import has_other_accelerators, query_gpus

_ACCELERATOR_DETAILS = (
    *("model_name", "memory_capacity", "memory_configuration"),
    *("host_interconnect", "interconnect"),
)


def detect(accelerators: int | None) -> dict[str, object]:
    """`accelerators` is the number that the runs used, or None if they could not tell."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {
        "number_of_nodes": 1,
        "host_memory_capacity": f"{memory / 2**30:.0f} GiB",
        "host_storage_capacity": f"{shutil.disk_usage('.').total / 1e9:.0f} GB",
        "operating_system": _operating_system(),
        **_processors(),
        **_accelerators(accelerators),
    }


def _operating_system() -> str:
    kernel = f"{platform.system()} {platform.release()}"
    with suppress(OSError):
        return f"{platform.freedesktop_os_release()['PRETTY_NAME']}, {kernel}"
    return kernel


def _processors() -> dict[str, object]:
    with suppress(OSError, LookupError):
        found = dict(re.findall(r"(?m)^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text()))
        return {  # For each key, the last processor's value is kept.
            "host_processor_model_name": found["model name"],
            "host_processors_per_node": int(found["physical id"]) + 1,
            "host_processor_core_count": int(found["cpu cores"]),
        }
    return {"host_processor_model_name": platform.machine()}


def _accelerators(count: int | None) -> dict[str, object]:
    kinds = set(map(tuple, query_gpus("name", "memory.total")))
    if count == 0 or (count is None and not kinds and not has_other_accelerators()):
        none = {f"accelerator_{detail}": "N/A" for detail in _ACCELERATOR_DETAILS}
        return none | {"accelerators_per_node": 0}
    fields: dict[str, object] = {"accelerators_per_node": count} if count else {}
    if len(kinds) == 1:
        name, memory = kinds.pop()
        fields |= {"accelerator_model_name": name, "accelerator_memory_capacity": memory}
    return fields
