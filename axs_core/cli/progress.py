"""Progress bars, for when stderr is a terminal."""

from __future__ import annotations

from _thread import RLock

from axs_core.errors import plain
from axs_core.reporter import Progress, Reporter

TYPE_CHECKING = False
if TYPE_CHECKING:
    import rich.progress


class TerminalReporter(Reporter):
    """Shows a bar for each task that reports progress, below the scrolling output."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = RLock()
        self._display: rich.progress.Progress | None = None
        self._bars: dict[str, rich.progress.TaskID] = {}

    def progress(self, task: str, progress: Progress) -> None:
        with self._lock:
            display = self._display = self._display or _start_display()
            if task not in self._bars:
                self._bars[task] = display.add_task(plain(task), total=progress.total, status="")
            display.update(
                self._bars[task], completed=progress.done, total=progress.total, status=progress
            )

    def finished(self, task: str) -> None:
        with self._lock:
            if self._display and task in self._bars:
                self._display.remove_task(self._bars.pop(task))
                if not self._bars:
                    self._display.stop()
                    self._display = None

    def _write(self, line: str) -> None:
        with self._lock:
            if self._display:
                self._display.console.out(plain(line), highlight=False)
            else:
                super()._write(line)


def _start_display() -> rich.progress.Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=None),
        TextColumn("{task.fields[status]}", markup=False),
        console=Console(stderr=True),
        refresh_per_second=2,  # Drawing takes CPU time from what is being measured.
        transient=True,
        expand=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    display.start()
    return display
