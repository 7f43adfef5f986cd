"""Where on a cluster a program is running."""

from __future__ import annotations

import os
import shutil
from pathlib import Path


def is_login_node() -> bool:
    """Whether this is a login node, whose hardware may differ from that of the planned job."""
    if "SLURM_JOB_ID" in os.environ or not (sbatch := shutil.which("sbatch")):
        return False
    folders = ("/etc/slurm", "/run/slurm/conf", Path(sbatch).resolve().parents[1] / "etc")
    return "SLURM_CONF" in os.environ or any(Path(f, "slurm.conf").exists() for f in folders)
