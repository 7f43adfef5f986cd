from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.store.entry import Entry


def which(
    tool_name: str, exec_suffixes: list[str] | None = None, env: dict[str, str] | None = None
) -> str | None:
    """Return the program's path. If `env` is given, search its PATH."""
    import shutil

    names = [f"{tool_name}{suffix}" for suffix in exec_suffixes or [""]]
    paths = (shutil.which(name, path=(env or {}).get("PATH")) for name in names)
    return next(filter(None, paths), None)


def detect(tool_name: str, __entry__: Entry) -> object:
    """Return a new entry for the tool. If it is not installed, the next rule is tried."""
    from axs_core.errors import NoAnswer

    if __entry__.get("tool_name") != tool_name:  # Formulas see only named arguments.
        tool = __entry__.call("detect", [], {"tool_name": tool_name})
    else:
        tool = __entry__["tool_path"] and __entry__["stored_newborn_entry"]
    if not tool:
        raise NoAnswer(f"{tool_name} is not on PATH", "Install it, or give its tool_path.")
    return tool
