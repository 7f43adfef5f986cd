"""Where on a cluster a program is running."""

from __future__ import annotations

import os
import shutil
from pathlib import Path


def is_login_node() -> bool:
    """A plan that is made there may be for a job on another node, with other hardware."""
    if "SLURM_JOB_ID" in os.environ or not (sbatch := shutil.which("sbatch")):
        return False
    folders = ("/etc/slurm", "/run/slurm/conf", Path(sbatch).resolve().parents[1] / "etc")
    return "SLURM_CONF" in os.environ or any(Path(f, "slurm.conf").exists() for f in folders)
