"""The `axs` command."""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import contextmanager, nullcontext

from axs_core import __version__
from axs_core.cli.commands import CommandKernel
from axs_core.cli.options import READS, entry_given_by, read_flag, steps_of, vet_options
from axs_core.cli.output import Output
from axs_core.cli.table import COMMANDS
from axs_core.cli.words import parse_pipeline
from axs_core.errors import AxsError, NoAnswer, ProgramFailed, plain
from axs_core.language.pipeline import run_pipeline
from axs_core.recipe.credentials import redact
from axs_core.reporter import Reporter, strict_by_default
from axs_core.store.entry import to_references
from axs_core.store.store import default_work_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from axs_core.store.entry import Entry

_RECURSION_LIMIT = 10_000  # Room for the deepest chain of formulas that the language allows.


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else list(argv)
    flags: set[str] = set()
    sys.setrecursionlimit(_RECURSION_LIMIT)
    _interrupt_on_termination()
    try:
        status = _run(words, flags)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt as interrupt:
        number = interrupt.args[0] if interrupt.args else 2
        print("axs: interrupted; unfinished work was not cached", file=sys.stderr)
        return 128 + int(number)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if "debug" in flags:
            import traceback

            traceback.print_exc()
        print(redact(plain(_explain(error, flags))), file=sys.stderr)
        return error.exit_status if isinstance(error, AxsError) else 1


def _interrupt_on_termination() -> None:
    """Treat `kill` and Slurm's time limit like Ctrl-C, so that child programs stop with axs."""
    import _signal  # type: ignore[import-not-found]  # Importing `signal` takes 1 ms longer.

    deaf_until = 0.0

    def interrupt(number: int, _frame: object) -> None:
        # `timeout` signals a process and then its group. The second must not cut the cleanup short.
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + 1
            raise KeyboardInterrupt(number)

    for number in (_signal.SIGTERM, _signal.SIGHUP):
        if _signal.getsignal(number) == _signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
            _signal.signal(number, interrupt)


def _run(words: list[str], flags: set[str]) -> int:
    if words[:1] == ["--complete"]:
        from axs_core.cli.completion import complete

        print(*complete(" ".join(words[1:])), sep="\n")
        return 0
    while words and words[0].startswith("-"):
        flags.add(read_flag(words.pop(0)))
    if "version" in flags:
        print(f"axs {__version__}")
        return 0
    if "help" in flags or not words:
        from axs_core.cli.help import usage

        print(usage())
        return 0

    pipeline = parse_pipeline(words)
    kernel = CommandKernel(default_work_path(), Reporter())
    pipeline = vet_options(kernel, pipeline, flags)
    steps = list(steps_of(pipeline))
    kernel.reporter = reporter = _reporter("quiet" in flags)
    only_inspects = any(command and command.only_inspects for *_, command in steps)
    reporter.strict = ("strict" in flags or strict_by_default()) and not only_inspects
    kernel.reaches_records = only_inspects
    kernel.announces_matches = any(step[0] == "all_byquery" for _, step, _ in steps)
    for previous, step, _ in steps:
        if previous and previous[0] in ("byname", "bypath") and step[0] in READS[:-1]:
            _announce_state(entry_given_by(kernel, previous[0], previous[1]), step[0] != "get_path")
    try:
        with _stdout_to_stderr() if "json" in flags else nullcontext():
            result = run_pipeline(kernel, pipeline, strict=True)
    except NoAnswer:
        if (first := steps[0][2]) is None or first.prints_none:
            _print(None, "json" in flags)
        raise
    if steps and steps[-1][2] is COMMANDS["attach"] and "json" not in flags:
        from axs_core.cli.layouts import show_attached

        show_attached(result)
    else:
        _print(result, "json" in flags)
    if kernel.failure:
        raise kernel.failure
    return 0


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Keep what a classic rule's commands print out of the JSON."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)


def _announce_state(entry: Entry | None, reads_values: bool) -> None:
    if entry and "__format" in entry.own_data():
        from axs_core.resolve.notices import announce_record

        announce_record(entry, reads_values)


def _reporter(quiet: bool) -> Reporter:
    if quiet or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        return Reporter(quiet)
    from axs_core.cli.progress import TerminalReporter

    return TerminalReporter()


def _print(result: object, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_for_json(to_references(result)), indent=2))
    elif isinstance(result, Output):
        result.show()
    else:
        text = str(to_references(result))
        print(plain(text) if sys.stdout.isatty() else text)


def _for_json(value: object) -> object:
    if isinstance(value, dict):
        return {k if isinstance(k, str) else str(k): _for_json(v) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_for_json(item) for item in value]
    if isinstance(value, float) and (value != value or abs(value) == float("inf")):
        return None  # JSON cannot represent NaN or infinity.
    return value if isinstance(value, str | int | float | None) else str(value)


def _explain(error: Exception, flags: set[str]) -> str:
    if not isinstance(error, AxsError):
        hint = "" if "debug" in flags else "\nPut --debug before the first action for a traceback."
        return f"axs: error: {type(error).__name__}: {error}{hint}"
    if isinstance(error, ProgramFailed) and "quiet" in flags and error.log_tail:
        return f"{error.log_tail}\naxs: error: {error}"  # Without --quiet, it was already shown.
    return f"axs: error: {error}"
