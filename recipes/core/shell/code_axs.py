from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.store.entry import Entry


def pick_template(shell_cmd_templates: dict[str, object], cmd_key: str, __entry__: Entry) -> object:
    if cmd_key not in shell_cmd_templates:
        __entry__.throw(
            f"{__entry__} has no command {cmd_key!r}, only {', '.join(shell_cmd_templates)}. "
            "If it is a detected tool, remove it to have it detected again."
        )
    return shell_cmd_templates[cmd_key]


def assemble_command(
    shell_cmd_prefix_with_subs: str,
    shell_cmd_with_subs: str | list[object] | None,
    shell_cmd_suffix_with_subs: str,
    __entry__: Entry,
) -> object:
    if isinstance(shell_cmd_with_subs, list):
        return __entry__.substitute(shell_cmd_with_subs)
    parts = shell_cmd_prefix_with_subs, shell_cmd_with_subs, shell_cmd_suffix_with_subs
    return __entry__.substitute("".join(part or "" for part in parts))


def subst_run(template: object, __entry__: Entry) -> object:
    """Fill in the template's #{anchors}#, and run it."""
    return __entry__.call("run", [__entry__.substitute(template)])


def run(
    shell_cmd: str | list[object],
    in_dir: str | None = None,
    env: dict[str, object] | None = None,
    capture_output: bool = False,
    errorize_output: bool = False,
    capture_stderr: bool = False,
    split_to_lines: bool = False,
    return_saved_record_entry: bool = False,
    return_this_entry: Entry | None = None,
    get_and_return_on_success: str | None = None,
    n_attempts: int = 1,
    suppress_stderr: bool = False,
    *,
    __entry__: Entry,
    __record_entry__: Entry,
) -> object:
    """Run a string through the shell, or a list directly. By default, return the exit status.

    If anything other than the status is to be returned, a failed command raises an error.
    """
    from subprocess import DEVNULL, PIPE

    from axs_core.produce.classic.attempt import FailedStatus, refuse_unsupported_keys, run_command

    refuse_unsupported_keys(__entry__)
    stdout = PIPE if capture_output else 2 if errorize_output else None
    stderr = PIPE if capture_stderr else DEVNULL if suppress_stderr else None
    for attempts_left in reversed(range(max(n_attempts, 1))):
        status, out, err = run_command(
            __entry__, shell_cmd, env, cwd=in_dir or None, stdout=stdout, stderr=stderr
        )
        # Comparing a status marks it as checked, so leave the last one to the caller.
        if attempts_left and status == 0:
            break

    captures = capture_output or capture_stderr
    hides_status = captures or return_saved_record_entry or return_this_entry
    if isinstance(status, FailedStatus) and hides_status:
        raise status.as_error()
    if captures:
        text = (err if capture_stderr else out).rstrip()
        return text.split("\n") if split_to_lines else text
    if return_saved_record_entry:
        return __record_entry__.save()
    if return_this_entry:
        return return_this_entry
    if get_and_return_on_success and int(status) == 0:
        return __entry__[get_and_return_on_success]
    return status
