from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from axs_core.store.entry import Entry


def find_packages_dirs(rel_packages_dirs: list[str | list[str]], __entry__: Entry) -> list[str]:
    return [__entry__.get_path(folder) for folder in rel_packages_dirs]


def use(abs_packages_dirs: list[str] | str, __entry__: Entry) -> Entry:
    """Let code_axs.py files import this package."""
    folders = [abs_packages_dirs] if isinstance(abs_packages_dirs, str) else abs_packages_dirs
    sys.path[:0] = [folder for folder in folders if folder not in sys.path]
    return __entry__


def get_metadata_path(
    abs_packages_dir: str, package_name: str, metadata_filename: str = "METADATA"
) -> str:
    """`package_name` may be the name that pip installs, or the name that Python imports."""
    import re
    from pathlib import Path

    def normalised(name: str) -> str:
        return re.sub(r"[-_.]+", "_", name).lower()

    for folder in sorted(Path(abs_packages_dir).glob("*.dist-info")):
        modules = (
            name for path in folder.glob("top_level.txt") for name in path.read_text().split()
        )
        if normalised(package_name) in map(normalised, [folder.name.partition("-")[0], *modules]):
            return str(folder / metadata_filename)
    raise FileNotFoundError(f"{abs_packages_dir} has no package {package_name}")


def get_metadata(
    abs_packages_dir: str, package_name: str, header_name: str | None = None, full: bool = False
) -> Mapping[str, object] | list[str]:
    """Return one header's values, every header's values with `full`, or else the header names."""
    from importlib.metadata import Distribution

    headers = Distribution.at(get_metadata_path(abs_packages_dir, package_name, "")).metadata
    if full:
        return {name: headers.get_all(name) for name in headers}
    return headers.get_all(header_name, []) if header_name else list(headers)


def get_deps(abs_packages_dir: str, package_name: str) -> object:
    """Return the package's requirements."""
    return get_metadata(abs_packages_dir, package_name, "Requires-Dist")


def ask_package_version(package_name: str) -> object:
    """Import the package and return its version. Call `use` first to get this entry's copy."""
    return __import__(package_name).__version__


def ask_package_location(package_name: str) -> object:
    """Import the package and return its file. Call `use` first to get this entry's copy."""
    return __import__(package_name).__file__
