"""The machine's GPUs, and those that a server may use."""

from __future__ import annotations

import os
import subprocess
from contextlib import suppress
from itertools import takewhile
from pathlib import Path


def visible_gpus() -> list[str]:
    """The NVIDIA GPUs of this run, by UUID if nvidia-smi lists them.

    Slurm numbers a job's GPUs from 0, so a number may mean another GPU to a container's daemon.
    """
    uuids = dict(query_gpus("index", "uuid"))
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


def query_gpus(*fields: str) -> list[list[str]]:
    """Return nvidia-smi's values of these fields, with units, for each GPU. Empty if it fails."""
    command = ["nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader"]
    with suppress(OSError, subprocess.SubprocessError):
        listed = subprocess.run(command, capture_output=True, check=True, text=True, timeout=60)
        rows = [line.rsplit(", ", len(fields) - 1) for line in listed.stdout.splitlines() if line]
        return [row for row in rows if len(row) == len(fields)]
    return []
