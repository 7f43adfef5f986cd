from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.store.entry import Entry


def script_template(abs_script_path: str, python_tool_entry: Entry) -> str:
    import shlex

    return (
        shlex.join([python_tool_entry["tool_path"], abs_script_path]) + " #{script_extra_params}#"
    )
