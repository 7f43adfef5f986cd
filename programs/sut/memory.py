"""How much memory is still to be had."""

from __future__ import annotations

from pathlib import Path

import psutil
import torch


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return int(min([psutil.virtual_memory().available, *_room_in_cgroups()]))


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
            # The page cache counts against the limit too, but gives way when pressed.
            rooms.append(limit - int(words[words.index("anon") + 1]))
        except (OSError, ValueError):
            continue
    return rooms
