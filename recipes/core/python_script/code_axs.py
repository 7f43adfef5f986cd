def script_template(abs_script_path: str) -> str:
    """It names the script as a parameter so that, without one, nothing runs."""
    return '"#{python_tool_entry.tool_path}#" "#{abs_script_path}#" #{script_extra_params}#'
