"""Measures free memory, and checks that a model fits in it."""

from __future__ import annotations

import ctypes
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from programs.protocol import Failure

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h.


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(device)[0]
    return int(min([psutil.virtual_memory().available, *_room_in_cgroups()]))


def require_room_for_weights(needed: int, dtype: str, device: str) -> None:
    """Check before loading, because the operating system kills a process that loads too much."""
    devices = (
        [f"cuda:{i}" for i in range(torch.cuda.device_count())] if device == "cuda" else [device]
    )
    free = sum(free_bytes(torch.device(name)) for name in devices)
    if needed > free:
        advice = (
            "Try dtype=bfloat16."
            if needed / 2 < free and dtype == "float32"
            else "Use a larger machine."
        )
        raise Failure(
            f"the model does not fit: its weights take "
            f"{needed / 1e9:.3g} GB in {dtype}, and {' + '.join(devices)} has "
            f"{free / 1e9:.3g} GB free. {advice}"
        )


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's memory to the OS, only to page-fault it in again."""
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def _room_in_cgroups(root: Path = Path("/sys/fs/cgroup")) -> list[int]:
    """Slurm and containers limit a job to less than the machine has."""
    try:
        group = Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip()
    except OSError:
        return []
    rooms = []
    for level in (Path(group), *Path(group).parents):
        try:
            limit = int((root / level / "memory.max").read_text())
            words = (root / level / "memory.stat").read_text().split()
            # The page cache counts against the limit too, but the kernel can reclaim it.
            rooms.append(limit - int(words[words.index("anon") + 1]))
        except (OSError, ValueError):
            continue
    return rooms
