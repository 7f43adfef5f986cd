"""Libraries import whatever else they find installed, which takes seconds. This keeps that out.

A program calls one of these as it starts.
"""

from __future__ import annotations

import logging
import os
import sys
from pathlib import Path


def for_text_alone() -> None:
    _hide("torch", "torchao", "sklearn", "scipy")  # scipy would trip over the hidden torch.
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
    """torchao complains of each GPU library that it cannot load. int8 needs none of them."""
    logging.getLogger("torchao").setLevel(logging.ERROR)
    logging.getLogger("torch.utils._pytree").setLevel(logging.ERROR)


def _hide(*names: str) -> None:
    for name in names:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
