"""Describes the hardware, to tell whether two performance results can be compared."""

from __future__ import annotations

import os
import platform
import re
from contextlib import suppress
from pathlib import Path
from typing import Any


def this_hardware() -> dict[str, Any]:
    gpus = sorted(Path("/proc/driver/nvidia/gpus").glob("*/information"))
    has_affinity = hasattr(os, "sched_getaffinity")
    return {
        "processor": _field(Path("/proc/cpuinfo"), "model name") or platform.machine(),
        # Cloud providers give several CPU generations one name. These numbers tell them apart.
        "processor_model": "-".join(
            _field(Path("/proc/cpuinfo"), k) for k in ("cpu family", "model")
        ),
        "cores": len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count(),
        "gpus": [_field(path, "Model") for path in gpus],
    }


def _field(path: Path, name: str) -> str:
    with suppress(OSError), path.open(errors="replace") as file:
        if found := re.search(rf"(?m)^{name}\s*:\s*(.*)$", file.read(4096)):
            return found[1].strip()
    return ""
