from __future__ import annotations

import sys


def find_interpreter(tool_name: str) -> str | None:
    import shutil
    import subprocess

    if tool_name == f"python{sys.version_info.major}.{sys.version_info.minor}":
        return sys.executable
    # A version manager leaves a shim on PATH even for a version that it will not run.
    path = shutil.which(tool_name)
    works = path and subprocess.run([path, "-c", ""], capture_output=True).returncode == 0
    return path if works else None


def ask_version(tool_path: str) -> str:
    import subprocess

    code = "import platform; print(platform.python_version())"
    return subprocess.check_output([tool_path, "-c", code], text=True).strip()
