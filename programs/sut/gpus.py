"""The machine's NVIDIA GPUs, whether or not torch can use them."""

from __future__ import annotations

import os
import subprocess
import warnings
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from programs.cluster import is_login_node
from programs.protocol import Caveat, Failure, caveat

_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"
_PROBE_BYTES = 1024  # accelerate puts one number on every GPU, to see whether it works.


@dataclass(frozen=True)
class Obstacle:
    """Why torch cannot use the machine's GPUs."""

    cause: str  # With the way to mend it.
    is_deliberate: bool = False  # They are hidden, so the CPU may well be meant.
    is_in_driver: bool = False

    @property
    def stops_a_plan(self) -> bool:
        """A login node's driver says nothing about the node that will run the job."""
        return not self.is_deliberate and not (self.is_in_driver and is_login_node())

    def refusal(self) -> Failure:
        return Failure(
            f"this machine has NVIDIA GPUs that torch cannot use: {self.cause}. To run on the CPU "
            "instead, give device=cpu."
        )

    def warning(self) -> str:
        outcome = "the model runs on its CPU" if self.is_deliberate else "a run here would fail"
        return (
            f"this machine has NVIDIA GPUs, but {outcome}: {self.cause}. To use the CPU without "
            "this warning, give device=cpu"
        )


def memory_of_each() -> list[int]:
    """Each GPU's memory in bytes. Empty if nvidia-smi fails."""
    return [int(mebibytes) << 20 for mebibytes in _ask_driver("memory.total")]


def compute_capability() -> float | None:
    """Such as 9.0 for an H100. None if torch will have no GPU."""
    return None if obstacle() else min(_ask_driver("compute_cap"), default=None)


def count_in_use() -> int:
    """How many GPUs this process has put tensors on. A small model leaves some of them idle."""
    import torch

    gpus = range(torch.cuda.device_count())
    return sum(torch.cuda.max_memory_allocated(gpu) > _PROBE_BYTES for gpu in gpus)


def are_present() -> bool:
    """The PCI bus lists GPUs even if there is no driver, or the job was allocated none."""
    for device in Path("/sys/bus/pci/devices").glob("*"):
        with suppress(OSError):
            vendor, kind = ((device / name).read_text() for name in ("vendor", "class"))
            if vendor.startswith(_NVIDIA) and kind.startswith(_DISPLAY_CLASS):
                return True
    return bool(memory_of_each())


def obstacle(may_ask_torch: bool = True) -> Obstacle | None:
    """None if there is no GPU, or no known problem.

    Give False if the run will have an environment of its own, with another torch.
    """
    if not are_present():
        return None
    visible, has_driver = os.environ.get("CUDA_VISIBLE_DEVICES"), bool(memory_of_each())
    is_hidden = visible is not None and visible.strip() in ("", "-1", "NoDevFiles")
    if "SLURM_JOB_ID" in os.environ and (is_hidden or not (visible or has_driver)):
        cause = "this Slurm job was not allocated a GPU. Request one, for example with --gres=gpu:1"
        return Obstacle(cause, is_deliberate=True)
    if is_hidden:
        return Obstacle("CUDA_VISIBLE_DEVICES hides the GPUs. Unset it", is_deliberate=True)
    # Some machines have working GPUs without nvidia-smi. The second file is that of WSL.
    if not (has_driver or any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg")))):
        cause = "there is no driver. Install it, or start the container with --gpus"
        return Obstacle(cause, is_in_driver=True)
    return _obstacle_in_torch() if may_ask_torch and find_spec("torch") else None


def refuse_if_unusable(device: str | None) -> None:
    """A run that fell back to the CPU could take days, and would measure the wrong thing."""
    if device != "cpu" and (found := obstacle()) and not found.is_deliberate:
        raise found.refusal()


def made_on_cpu(device: str | None) -> list[Caveat]:
    """A caveat that makes a CPU result stale once hidden GPUs become visible."""
    message = "it ran on the CPU, since the GPUs were hidden"
    is_fallback = not device and obstacle()
    return [caveat(message, variables=["CUDA_VISIBLE_DEVICES"])] if is_fallback else []


def _ask_driver(field: str) -> list[float]:
    command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        listed = subprocess.run(command, capture_output=True, check=True, timeout=30).stdout
        return list(map(float, listed.split()))
    return []


def _obstacle_in_torch() -> Obstacle | None:
    import torch

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            return None
    if torch.version.cuda is None:
        command = f"pip install --force-reinstall torch=={torch.__version__.partition('+')[0]}"
        return Obstacle(
            f"torch {torch.__version__} was built without CUDA. Install PyPI's build with "
            f"`{command}`"
        )
    cause = str(caught[0].message).partition(". ")[0] if caught else "it cannot start CUDA"
    advice = f"Install a driver for CUDA {torch.version.cuda}"
    return Obstacle(f"torch reports: {cause}. {advice}", is_in_driver=True)
