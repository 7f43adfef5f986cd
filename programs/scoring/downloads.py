"""Downloads a metric's data, which is done only when a row needs it."""

from __future__ import annotations

from pathlib import Path

from programs.asking import axs
from programs.protocol import Failure, caveat
from programs.scoring.answers import CannotScore


def downloaded(query: str, subject: str, parameter: str) -> Path:
    try:
        return Path(axs("byquery", query, ",", "get_path"))
    except Failure:
        message = (
            f"{subject} could not be downloaded. Run `axs byquery {query}` once the network or a "
            f"mirror is available, or give a copy as {parameter}=."
        )
        cause = caveat(message, variables=["AXS_OFFLINE", "AXS_MIRRORS"], queries=[query])
        raise CannotScore(cause) from None
