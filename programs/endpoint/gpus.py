"""The GPUs that a server may use."""

from __future__ import annotations

import os
import re
import subprocess
from contextlib import suppress
from itertools import takewhile
from pathlib import Path


def visible_gpus() -> list[str]:
    """The NVIDIA GPUs of this run, by UUID if nvidia-smi lists them.

    Slurm numbers a job's GPUs from 0, so a number may mean another GPU to a container's daemon.
    """
    uuids = _uuids()
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return list(uuids.values())

    def exists(name: str) -> bool:
        is_listed = name in uuids or not uuids
        return name.startswith(("GPU-", "MIG-")) or (name.isdecimal() and is_listed)

    # CUDA ignores everything from the first name that is not a GPU.
    names = takewhile(exists, map(str.strip, visible.split(",")))
    return [
        uuids.get(name) or next((uuid for uuid in uuids.values() if uuid.startswith(name)), name)
        for name in names
    ]


def has_other_accelerators() -> bool:
    """Whether the machine has AMD GPUs, TPUs or the like, which axs cannot count."""
    return any(Path("/dev").glob("accel*")) or os.path.exists("/dev/kfd")


def _uuids() -> dict[str, str]:
    with suppress(OSError, subprocess.SubprocessError):
        listed = subprocess.check_output(["nvidia-smi", "-L"], text=True, timeout=60)
        found = re.findall(r"(?m)^GPU (\d+)(?:.*\(UUID: (\S+)\))?", listed)
        return {number: uuid or number for number, uuid in found}
    return {}
