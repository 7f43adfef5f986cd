from __future__ import annotations

import sys

from axs_core.errors import AxsError


def find_interpreter(tool_name: str, source: str = "detected") -> str | None:
    import shutil
    import subprocess

    if source != "detected":
        raise AxsError(
            f"source={source} is not supported", "Install that Python, and put it on PATH."
        )
    if tool_name == f"python{sys.version_info.major}.{sys.version_info.minor}":
        return sys.executable
    # A version manager leaves a shim on PATH even for a version that it will not run.
    path = shutil.which(tool_name)
    works = path and subprocess.run([path, "-c", ""], capture_output=True).returncode == 0
    return path if works else None


def ask_version(tool_path: str, desired_python_version: object) -> str:
    import subprocess

    code = "import platform; print(platform.python_version())"
    version = subprocess.check_output([tool_path, "-c", code], text=True).strip()
    if not f"{version}.".startswith(f"{desired_python_version}."):
        raise AxsError(
            f"{tool_path} is Python {version}, not {desired_python_version}",
            f"Add desired_python_version==={version.rpartition('.')[0]} to the query.",
        )
    return version
