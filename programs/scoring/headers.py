"""Compiles `bits/stdc++.h` once. Each C++ answer includes it, and spends most of its build on it.

g++ takes the compiled header only where that changes nothing, and otherwise reads the text.
"""

from __future__ import annotations

import os
import subprocess
from contextlib import suppress
from pathlib import Path

PROGRAMS_THAT_REPAY_IT = 4
_HEADER = "bits/stdc++.h"


def precompile(folder: Path) -> dict[str, str]:
    """The variables under which g++ finds it; none if that failed."""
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
