"""Builds and calls c/kernels.c, where there is gcc and a processor with AVX2 or AVX-512.

Anywhere else, `are_for` is false, and torch's own operators do the same work.
"""

from __future__ import annotations

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

PANEL = 64  # As in c/panels.h.
_SOURCE = Path(__file__).parent / "c/kernels.c"
_AVX2 = frozenset({"avx2", "fma"})
_AVX512 = _AVX2 | {"avx512f", "avx512bw", "avx512vl", "avx512dq", "avx512_vnni"}
# The features that each build needs, from the fastest to the slowest.
BUILDS = {"avx512_bf16": _AVX512 | {"avx512_bf16"}, "avx512": _AVX512, "avx2": _AVX2}


def are_for(device: torch.device, dtype: torch.dtype) -> bool:
    return _is_cpu_bfloat16(device, dtype) and _library() is not None


def needs_compiler(device: torch.device, dtype: torch.dtype) -> bool:
    return _is_cpu_bfloat16(device, dtype) and bool(_features_to_build_for()) and _library() is None


def has_matrix_unit() -> bool:
    """oneDNN's products use Intel's AMX, and are then faster than ours."""
    return "amx_bf16" in _processor_features()


def call(name: str, *arguments: Tensor | int | float | None) -> None:
    """Tensors must be contiguous, and of the types that the function declares."""
    getattr(_library(), name)(*map(_as_c, arguments))


def _is_cpu_bfloat16(device: torch.device, dtype: torch.dtype) -> bool:
    return device.type == "cpu" and dtype == torch.bfloat16


def _features_to_build_for() -> frozenset[str]:
    return next((needs for needs in BUILDS.values() if needs <= _processor_features()), frozenset())


def _as_c(value: Tensor | int | float | None) -> object:
    if isinstance(value, Tensor):
        assert value.is_contiguous()
        return ctypes.c_void_p(value.data_ptr())
    return ctypes.c_float(value) if isinstance(value, float) else ctypes.c_int64(value or 0)


@cache
def _processor_features() -> set[str]:
    path = Path("/proc/cpuinfo")
    return set(path.read_text().split()) if path.is_file() else set()


@cache
def _library() -> ctypes.CDLL | None:
    """Building it takes a second, so no copy is kept. It shares torch's OpenMP threads."""
    if not (features := _features_to_build_for()):
        return None
    options = ["-O3", "-fopenmp", "-shared", "-fPIC"]
    options += [f"-m{feature.replace('_', '')}" for feature in features]
    with tempfile.TemporaryDirectory() as scratch:
        target = f"{scratch}/kernels.so"
        try:
            command = ["gcc", *options, str(_SOURCE), "-o", target, "-lm"]
            subprocess.run(command, capture_output=True, check=True, timeout=120)
            return ctypes.CDLL(target)
        except (OSError, subprocess.SubprocessError):
            return None
