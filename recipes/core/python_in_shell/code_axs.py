from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.store.entry import Entry


def build_environment(
    python_deps: list[Entry | str | None],
    extra_env: dict[str, str],
    inherit_env_keys: list[str],
    python_tool_entry: Entry,
) -> dict[str, str]:
    """Put the packages first on PYTHONPATH, and their scripts and interpreter first on PATH."""
    modules, programs = [], []
    for dependency in python_deps or ():
        if isinstance(dependency, str):
            modules.append(dependency)
        elif dependency is None:
            python_tool_entry.throw("one of python_deps is None: no entry answers its query")
        else:
            modules += dependency.get("abs_packages_dirs") or [dependency.call("get_path")]
            programs.append(dependency.get("abs_bin_dir"))
    programs.append(os.path.dirname(python_tool_entry["tool_path"]))
    variables = {name: os.environ[name] for name in inherit_env_keys or () if name in os.environ}
    variables |= extra_env or {}
    for name, folders in (("PYTHONPATH", modules), ("PATH", programs)):
        variables[name] = os.pathsep.join(filter(None, [*folders, variables.get(name)]))
    return variables
