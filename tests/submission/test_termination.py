"""A program that asks axs for runs takes them with it when it is terminated."""

import signal
import subprocess
import sys
from pathlib import Path

from support import ROOT, is_alive, wait_until


def test_sigterm_stops_the_nested_axs_and_its_program(axs):
    axs.recipe("slow", "provides: slow", "wait_for('never')")
    source = "from programs.asking import ask; ask('slow', {})"
    with subprocess.Popen([sys.executable, "-c", source], cwd=ROOT, env=axs.env) as asker:
        (program,) = wait_until(lambda: axs.starts("slow"))
        nested = int(Path(f"/proc/{program}/stat").read_text().rpartition(") ")[2].split()[1])
        asker.terminate()
        assert asker.wait(20) == -signal.SIGTERM
    assert nested != asker.pid
    assert not is_alive(nested) and not is_alive(program)


def test_sigterm_stops_what_several_threads_asked_for_and_starts_no_more(axs):
    axs.recipe("slow", "provides: slow\nparameters: {n: {default: 0}}", "wait_for('never')")
    source = """
from concurrent.futures import ThreadPoolExecutor
from programs.asking import ask
list(ThreadPoolExecutor(2).map(lambda n: ask('slow', {'n': n}), range(6)))
"""
    with subprocess.Popen([sys.executable, "-c", source], cwd=ROOT, env=axs.env) as asker:
        wait_until(lambda: len(axs.starts("slow")) == 2)
        asker.terminate()
        assert asker.wait(20) == -signal.SIGTERM
    assert [is_alive(program) for program in axs.starts("slow")] == [False, False]
