"""The machine's NVIDIA GPUs, whether or not torch can use them."""

from __future__ import annotations

import os
import subprocess
import warnings
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from programs.protocol import Caveat, caveat

_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"


def memory_of_each() -> list[int]:
    """Each GPU's memory in bytes. Empty if nvidia-smi fails."""
    command = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        listed = subprocess.run(command, capture_output=True, check=True, timeout=30).stdout
        return [int(mebibytes) << 20 for mebibytes in listed.split()]
    return []


def are_present() -> bool:
    """The PCI bus lists GPUs even if there is no driver, or the job was allocated none."""
    for device in Path("/sys/bus/pci/devices").glob("*"):
        with suppress(OSError):
            vendor, kind = ((device / name).read_text() for name in ("vendor", "class"))
            if vendor.startswith(_NVIDIA) and kind.startswith(_DISPLAY_CLASS):
                return True
    return bool(memory_of_each())


def why_unusable() -> str | None:
    """Why the GPUs cannot be used, and how to fix it.

    None if there is no GPU or no known problem.
    """
    if not are_present():
        return None
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    is_hidden = visible is not None and visible.strip() in ("", "-1", "NoDevFiles")
    if "SLURM_JOB_ID" in os.environ and (is_hidden or not memory_of_each()):
        return "this Slurm job was not allocated a GPU. Request one, for example with --gres=gpu:1"
    if is_hidden:
        return "CUDA_VISIBLE_DEVICES hides the GPUs. Unset it"
    if not memory_of_each():
        return (
            "nvidia-smi cannot reach the GPUs. Install the driver, or start the container with "
            "--gpus"
        )
    return _why_torch_cannot() if find_spec("torch") else None


def cpu_warning(device: str | None) -> str | None:
    """The warning for a run that names no device, and falls back to the CPU despite GPUs."""
    if device or not (cause := why_unusable()):
        return None
    return (
        f"this machine has NVIDIA GPUs, but the model runs on its CPU: {cause}. To use the CPU "
        "without this warning, give device=cpu"
    )


def made_on_cpu(device: str | None) -> list[Caveat]:
    """A warning stored with a CPU result, since a later query for it may be expecting a GPU."""
    message = (
        "it ran on the CPU, since torch could not use the GPUs. Once torch can use them, add "
        "device=cuda"
    )
    return [caveat(message)] if cpu_warning(device) else []


def _why_torch_cannot() -> str | None:
    import torch

    if torch.version.cuda is None:
        command = f"pip install --force-reinstall torch=={torch.__version__.partition('+')[0]}"
        return (
            f"torch {torch.__version__} was built without CUDA. Install PyPI's build with "
            f"`{command}`"
        )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            return None
    cause = str(caught[0].message).partition(". ")[0] if caught else "it cannot start CUDA"
    return f"torch reports: {cause}. Install a driver for CUDA {torch.version.cuda}"
