from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def script_template(abs_script_path: str, python_tool_entry: Any) -> str:
    import shlex

    return (
        shlex.join([python_tool_entry["tool_path"], abs_script_path]) + " #{script_extra_params}#"
    )
