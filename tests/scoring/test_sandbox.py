"""What model-written code can and cannot do. Each file, process and port is the test's own."""

import os
import shutil
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import awkward
import psutil
import pytest
from support import is_alive, wait_until, write

from programs.scoring import sandbox
from programs.scoring.runner import Runner

needs_sandbox = pytest.mark.skipif(bool(sandbox.obstacle()), reason=str(sandbox.obstacle()))


def run(source, folder, is_confined=True, seconds=20):
    (folder / "scratch").mkdir(exist_ok=True)
    runner = Runner((sys.executable,), is_confined=is_confined)
    return runner.run([sys.executable, "-I", "-c", source], folder / "scratch", seconds)


def process_named(word):
    def matching():
        processes = psutil.process_iter(["cmdline"])
        return [p.pid for p in processes if (p.info["cmdline"] or [])[:2] == ["sleep", word]]

    return matching


@needs_sandbox
@pytest.mark.parametrize(
    "source",
    [
        "open('{folder}/private.txt').read()",
        "open('{folder}/new.txt', 'w')",
        "open('/proc/{pid}/environ').read()",
        "import os; os.kill({pid}, 0)",
        "import socket; socket.create_connection(('127.0.0.1', {port}))",
        "open('{this}').read()",
    ],
)
def test_what_works_outside_the_sandbox_fails_inside_it(tmp_path, source):
    write(tmp_path / "private.txt", "mine")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        source = source.format(folder=tmp_path, pid=os.getpid(), port=port, this=__file__)
        assert run(source, tmp_path).status == 1
        assert not (tmp_path / "new.txt").exists()
        assert run(source, tmp_path, is_confined=False).status == 0


@needs_sandbox
def test_only_the_scratch_folder_can_be_written(tmp_path):
    source = """
import os, sys, multiprocessing
multiprocessing.Lock(), open("kept", "w"), open(os.path.expanduser("~/home"), "w")
print([p for p in ("/", "/dev", "/usr/lib", "/etc", sys.prefix + "/lib") if os.access(p, os.W_OK)])
"""
    assert run(source, tmp_path).output == b"[]\n"
    assert {"kept", "home"} <= set(os.listdir(tmp_path / "scratch"))


@needs_sandbox
def test_a_toolchain_in_the_home_folder_shows_no_more_of_it(tmp_path, monkeypatch):
    secret = write(tmp_path / "home/notes.txt", "mine")
    write(tmp_path / "home/bin/tool", f"#!/bin/sh\necho ran; cat {secret}").chmod(0o755)
    monkeypatch.setenv("HOME", str(secret.parent))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(secret.parent))
    monkeypatch.setenv("PATH", f"{secret.parent}/bin:{os.environ['PATH']}")
    (tmp_path / "scratch").mkdir()
    output = Runner(("tool",)).run(["tool"], tmp_path / "scratch", 20).output
    assert output.startswith(b"ran") and b"mine" not in output


@needs_sandbox
def test_nothing_is_left_running(tmp_path):
    word = f"60.{os.getpid()}"
    source = f"import subprocess; subprocess.Popen(['sleep', '{word}'], start_new_session=True)"
    assert run(source, tmp_path).status == 0
    wait_until(lambda: not process_named(word)(), 5)


def test_without_it_a_slow_program_is_still_ended_with_its_children(tmp_path):
    command = ["sh", "-c", "sleep 60 & echo $!; wait"]
    outcome = Runner((), is_confined=False).run(command, tmp_path, seconds=1)
    assert outcome.status is None
    wait_until(lambda: not is_alive(int(outcome.output)), 5)


@pytest.mark.parametrize("is_confined", [pytest.param(True, marks=needs_sandbox), False])
def test_output_is_bounded_and_secrets_are_withheld(tmp_path, monkeypatch, is_confined):
    monkeypatch.setenv("HF_TOKEN", "sesame")
    shown = run("import os; print(os.environ)", tmp_path, is_confined).output
    assert b"PATH" in shown and b"sesame" not in shown
    flood = run("while True: print('x' * 9999)", tmp_path, is_confined)
    assert flood.status not in (0, None) and len(flood.output) <= 128 << 20


@pytest.mark.parametrize("is_confined", [pytest.param(True, marks=needs_sandbox), False])
def test_a_program_that_is_killed_from_outside_runs_again(tmp_path, is_confined):
    word = f"61.{os.getpid()}"
    source = "import os\nif not os.path.exists('x'):\n open('x', 'w')\n"
    source += f" os.execlp('sleep', 'sleep', '{word}')"
    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(run, source, tmp_path, is_confined)
        os.kill(wait_until(process_named(word))[0], signal.SIGKILL)
        assert outcome.result().status == 0
    assert run("import os; os.kill(os.getpid(), 9)", tmp_path, is_confined).was_killed


def test_without_bubblewrap_it_warns_or_refuses_as_asked(axs, tiny_tokenizer):
    response = f"```python\n{awkward.READING[0]}\n```"
    rows = [{"dataset": "livecodebench", "ground_truth": "sum", "response": response}]
    query = f"scored,task=gpt_oss,{awkward.save(rows, axs.home, tiny_tokenizer)}"
    write(axs.home / "bin/bwrap", "#!/bin/sh\necho 'No permissions' >&2; exit 1").chmod(0o755)
    env = {"PATH": f"{axs.home}/bin:{Path(shutil.which('sh')).parent}"}
    refusal = axs.fails("byquery", f"{query},sandbox+", env=env)
    assert "requires a sandbox, but none is available: bwrap cannot run (No permissions)" in refusal
    done = axs.run("byquery", query, ",", "dig", "accuracy_dict.exact_match", env=env)
    assert done.stdout == "100.0\n" and "runs without a sandbox" in done.stderr
