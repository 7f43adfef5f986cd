"""Stops libraries from importing optional packages that we do not need, which takes seconds.

A program calls one of these functions as it starts.
"""

from __future__ import annotations

import logging
import os
import sys
import warnings
from pathlib import Path


def for_text_alone() -> None:
    # scipy fails to import once torch is hidden, so it is hidden too.
    _hide("torch", "torchao", "sklearn", "scipy")
    os.environ["TRANSFORMERS_NO_ADVISORY_WARNINGS"] = "1"


def for_metrics() -> None:
    _hide("torchao")


def for_running(checkpoint: Path) -> None:
    _hide("sklearn", "scipy", "boto3")
    for_loading(checkpoint)


def for_loading(checkpoint: Path) -> None:
    config = checkpoint / "config.json"
    if config.is_file() and b"torchao" in config.read_bytes():
        quieten_torchao()
    else:
        _hide("torchao")


def quieten_torchao() -> None:
    """torchao warns about each GPU library that it cannot load, but int8 needs none of them."""
    logging.getLogger("torchao").setLevel(logging.ERROR)
    logging.getLogger("torch.utils._pytree").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", "Config Deprecation: _default")


def _hide(*names: str) -> None:
    for name in names:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
