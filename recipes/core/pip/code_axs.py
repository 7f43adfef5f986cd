from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.store.entry import Entry

    Words = str | list[object] | None


def name_after_package(
    package_name: str,
    desired_python_version: object,
    __entry__: Entry,
    package_version: object = None,
    patch: object = None,
    newborn_name_template: str | None = None,
) -> object:
    if newborn_name_template:
        return __entry__.substitute(newborn_name_template)
    parts = package_name, package_version, f"package_for_python{desired_python_version}", patch
    return "_".join(str(part) for part in parts if part)


def install(
    package_name: str,
    python_tool_entry: Entry,
    __entry__: Entry,
    package_version: object = None,
    installable: Words = None,
    pip_options: Words | dict[str, object] = None,
    distribution_name: str | None = None,
    abs_patch_path: str | None = None,
    tags: list[str] | None = None,
) -> Entry:
    """Install `installable`, or else the named package, for `desired_python_version`."""
    from axs_core.produce.classic.attempt import run_bundled
    from axs_core.produce.classic.newborn import removed_on_failure

    if "from_wheel" in (tags or ()):
        __entry__.throw("from_wheel is not supported. Give a wheel's path as installable=.")
    pinned = (distribution_name or package_name) + (
        f"=={package_version}" if package_version else ""
    )
    options = [*_options(pip_options), *(["--no-deps"] if "no_deps" in (tags or ()) else [])]
    if abs_patch_path:
        # Bytecode compiled in the same second as the patch would hide the patch.
        options.append("--no-compile")
    request = {
        "job": "install",
        "python": python_tool_entry["tool_path"],
        "arguments": [*options, *(_words(installable) or [pinned])],
        "target": __entry__["abs_install_dir"],
    }
    package: Entry = __entry__["stored_newborn_entry"]
    with removed_on_failure(package):
        run_bundled(__entry__, "fetch.classic", request)
        if abs_patch_path:
            patch = os.path.abspath(abs_patch_path)
            request = {"job": "patch", "patch": patch, "target": package["abs_packages_dir"]}
            run_bundled(__entry__, "fetch.classic", request)
    return package


def available_versions(
    package_name: str,
    python_tool_entry: Entry,
    pip_options: Words | dict[str, object] = None,
    force_binary: bool = False,
) -> list[str]:
    """List the versions that the package index offers, oldest first."""
    command = [python_tool_entry["tool_path"], "-m", "pip", "index", "versions", package_name]
    command += [*_options(pip_options), *(["--only-binary=:all:"] if force_binary else [])]
    listing = python_tool_entry.call("run", [command], {"capture_output": True})
    return str(listing).partition("versions: ")[2].partition("\n")[0].split(", ")[::-1]


def _words(value: Words) -> list[str]:
    import shlex

    return [str(word) for word in value] if isinstance(value, list) else shlex.split(value or "")


def _options(given: Words | dict[str, object]) -> list[str]:
    """Read a string, a dict of options and values, or a list where `no-deps` means `--no-deps`."""
    import re

    if isinstance(given, dict):
        return [str(word) for pair in given.items() for word in pair if word != ""]
    if not isinstance(given, list):
        return _words(given)
    is_bare = re.compile(r"[a-z][a-z-]*($| |=[^=])").match
    items = (_words(f"--{item}") if is_bare(item) else [item] for item in _words(given))
    return [word for words in items for word in words]
