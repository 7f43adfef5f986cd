"""The suite's own guards, and its fork servers."""

import os
import signal
import subprocess
import sys

import pytest
from support import ROOT, is_alive, wait_until, with_forks, write

SKIPS = """
import pytest
from support import installed, outside_checkout

def test_no_checkout(): outside_checkout("AXS_TEST_UNSET")

@pytest.mark.skipif(True, reason="there is no GPU")
def test_no_gpu(): pass

def test_no_compiler(): installed("no-such-compiler")

@pytest.mark.skip(reason="it is flaky")
def test_turned_off(): pass
"""
SIGNALS = """
import signal, pytest
from support import wait_until, write

@pytest.fixture
def job(axs):
    axs.recipe("job", "provides: job", "time.sleep(600)")
    child = axs.start("byquery", "job")
    (pid,) = wait_until(lambda: axs.starts("job"))
    return child, pid

def test_interrupted(job):
    with job[0] as child:
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 130

@pytest.mark.timeout(0.2, func_only=True)
def test_that_hangs(job, request):
    write(request.path.with_name("pid"), str(job[1]))
    with job[0] as child:
        child.wait()
"""


def run_pytest(folder, *options, shell_setup=":"):
    pytest = [sys.executable, "-m", "pytest", "-c", ROOT / "pyproject.toml", "--rootdir", folder]
    command = ["sh", "-c", f'{shell_setup}; exec "$@"', "sh", *pytest, *options, folder]
    env = os.environ | {"PYTEST_ADDOPTS": "", "COLUMNS": "200"}
    return subprocess.run(command, env=env, capture_output=True, text=True).stdout


def test_an_unexpected_skip_fails(tmp_path):
    write(tmp_path / "test_some.py", SKIPS)
    write(tmp_path / "test_all.py", "import pytest; pytest.importorskip('no_such_package')")
    printed = run_pytest(tmp_path, "-p", "expected_skips", "--continue-on-collection-errors")
    assert "1 failed, 2 skipped, 2 errors" in printed
    assert printed.count("is not listed in tests/expected_skips.py") >= 3


def test_in_the_background_an_interrupt_arrives_and_a_hung_test_is_stopped(tmp_path):
    write(tmp_path / "test_signals.py", SIGNALS)
    printed = run_pytest(tmp_path, "-p", "conftest", shell_setup="trap '' INT")
    assert "1 failed, 1 passed" in printed and "test_that_hangs - Failed: Timeout" in printed
    assert not is_alive((tmp_path / "pid").read_text())


@pytest.mark.skipif("TEST_FORK_FOLDER" not in os.environ, reason="there are no fork servers")
def test_a_fork_stands_for_its_client(axs):
    program = """
        result["parent"] = open(f"/proc/{os.getppid()}/cmdline").read()
        result["given"] = [os.environ.get("GIVEN"), os.umask(0)]
        time.sleep(int(os.environ.get("SLEEP", 0)))
        """
    axs.recipe("job", "provides: job\nparameters: {n: {type: int}}", program)
    forked = axs("byquery", "job,n=1", ",", "own_data", env={"GIVEN": "a"}, umask=0o027)
    cold = axs("byquery", "job,n=2", ",", "own_data", env={"GIVEN": "a"}, umask=0o027, cold=True)
    assert "fork_server.py" in forked["parent"] and "fork_server.py" not in cold["parent"]
    assert forked["given"] == cold["given"] == ["a", 0o027]

    for count, number, status in ((3, signal.SIGINT, 130), (4, signal.SIGKILL, -9)):
        with axs.start("byquery", f"job,n={count}", env=with_forks({"SLEEP": 600})) as child:
            (pid,) = wait_until(lambda count=count: axs.starts("job")[count - 1 :])
            child.send_signal(number)
            assert child.wait(60) == status
        wait_until(lambda pid=pid: not is_alive(pid))
