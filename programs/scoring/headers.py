"""Precompiles `bits/stdc++.h`, which takes most of the build time of each C++ answer.

g++ uses the precompiled header only where the result is the same, and otherwise reads the source.
"""

from __future__ import annotations

import os
import subprocess
from contextlib import suppress
from pathlib import Path

MIN_PROGRAMS_TO_PRECOMPILE = 4
_HEADER = "bits/stdc++.h"


def precompile(folder: Path) -> dict[str, str]:
    """Return the environment variables that make g++ find the header, or none on failure."""
    source, header = folder / "source.h", folder / "include" / _HEADER
    with suppress(OSError, subprocess.SubprocessError):
        header.parent.mkdir(parents=True)
        source.write_text(f"#include <{_HEADER}>\n")
        header.write_text(f"#include_next <{_HEADER}>\n")
        command = ["g++", "-x", "c++-header", str(source), "-o", f"{header}.gch"]
        subprocess.run(command, capture_output=True, check=True, timeout=100)
        paths = [str(folder / "include"), os.environ.get("CPLUS_INCLUDE_PATH")]
        return {"CPLUS_INCLUDE_PATH": os.pathsep.join(filter(None, paths))}
    return {}
