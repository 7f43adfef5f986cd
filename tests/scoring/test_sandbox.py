"""What model-written code can and cannot do. Each file, process and port is the test's own."""

import copy
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import awkward
import psutil
import pytest
from support import is_alive, wait_until, write

from programs.protocol import Failure
from programs.scoring import sandbox
from programs.scoring.runner import Runner, scratch_folder


@pytest.fixture
def kind(request):
    if request.param != "none" and (fault := sandbox.fault_of(request.param)):
        pytest.skip(f"this sandbox does not work here: {fault}")
    return request.param


in_each_sandbox = pytest.mark.parametrize("kind", sandbox.SANDBOXES, indirect=True)
also_without = pytest.mark.parametrize("kind", [*sandbox.SANDBOXES, "none"], indirect=True)


def run(source, folder, kind):
    (folder / "scratch").mkdir(exist_ok=True)
    runner = Runner((sys.executable,), sandbox_kind=kind)
    return runner.run([sys.executable, "-IS", "-c", source], folder / "scratch", 20)


def process_named(word):
    def matching():
        processes = psutil.process_iter(["cmdline"])
        return [p.pid for p in processes if (p.info["cmdline"] or [])[:2] == ["sleep", word]]

    return matching


ATTEMPTS = [
    "open('{folder}/private.txt').read()",
    "os.listdir('{folder}').index('private.txt')",
    "open('{folder}/new.txt', 'w') and os.stat('{folder}/private.txt')",
    "open('{folder}/tool.txt', 'a')",
    "os.chmod('{folder}/tool.txt', 0o600)",
    "os.utime('{folder}/tool.txt')",
    "os.truncate('{folder}/tool.txt', 1)",
    "os.open('{folder}/tool.txt', os.O_RDONLY | os.O_TRUNC)",
    "open('/proc/{pid}/environ').read()",
    "open('/proc/{pid}/cmdline').read()",
    "os.kill({pid}, 0)",
    "resource.prlimit({pid}, resource.RLIMIT_CORE)",
    "socket.create_connection(('127.0.0.1', {port}))",
    "socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'x', '{folder}/s')",
    "socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)[0].sendto(b'x', '{folder}/s')",
]


@also_without
def test_what_works_outside_a_sandbox_fails_inside_it(tmp_path_factory, kind):
    folder = tmp_path_factory.mktemp("s")  # A socket's path must be short.
    write(folder / "private.txt", "mine")
    runner = Runner((sys.executable,), (str(write(folder / "tool.txt", "x")),), sandbox_kind=kind)
    source = f"""
import os, resource, socket
for attempt in {ATTEMPTS}:
    try:
        eval(attempt)
        print(attempt)
    except (OSError, ValueError):
        pass
"""
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local,
        scratch_folder({}) as scratch,
    ):
        local.bind(str(folder / "s"))
        source = source.format(folder=folder, pid=os.getpid(), port=server.getsockname()[1])
        outcome = runner.run([sys.executable, "-IS", "-c", source], scratch, 20)
    worked = outcome.output.splitlines()
    assert (outcome.status, len(worked)) == (0, len(ATTEMPTS) if kind == "none" else 0), worked
    assert (folder / "new.txt").exists() == (kind == "none")


@in_each_sandbox
def test_a_program_may_use_its_own_folder_and_processes(tmp_path, kind):
    source = """
import os, subprocess, tempfile
open("kept", "w"), open(os.path.expanduser("~/home"), "w"), tempfile.TemporaryFile()
child = subprocess.Popen(["sleep", "9"], stdout=subprocess.DEVNULL)
child.terminate()
print(child.wait())
"""
    assert run(source, tmp_path, kind).output == b"-15\n"
    assert {"kept", "home"} <= set(os.listdir(tmp_path / "scratch"))


@in_each_sandbox
def test_a_program_starts_only_so_many_processes(tmp_path, kind):
    runner = Runner((), limits=sandbox.LIMITS | {"starts": 12}, sandbox_kind=kind)
    script = "for n in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16; do sleep 9 & echo started; done"
    outcome = runner.run(["sh", "-c", script], tmp_path, 20)
    assert outcome.status and 10 <= outcome.output.count(b"started") <= 12


@also_without
@pytest.mark.parametrize(
    "source",
    [
        "import os; os.mkdir('a'); [open(f'a/{n}', 'w') for n in range(300)]",
        "import time; [open(str(n), 'w').truncate(60 << 20) for n in range(5)]; time.sleep(60)",
    ],
    ids=["count", "size"],
)
def test_a_program_that_fills_its_folder_fails(tmp_path, kind, source):
    assert run(source, tmp_path, kind).status == 1


@in_each_sandbox
def test_a_toolchain_in_the_home_folder_shows_no_more_of_it(tmp_path, monkeypatch, kind):
    secret = write(tmp_path / "home/notes.txt", "mine")
    write(tmp_path / "home/bin/tool", f"#!/bin/sh\necho ran; cat {secret}").chmod(0o755)
    monkeypatch.setenv("HOME", str(secret.parent))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(secret.parent))
    monkeypatch.setenv("PATH", f"{secret.parent}/bin:{os.environ['PATH']}")
    (tmp_path / "scratch").mkdir()
    output = Runner(("tool",), sandbox_kind=kind).run(["tool"], tmp_path / "scratch", 20).output
    assert output.startswith(b"ran") and b"mine" not in output


@in_each_sandbox
def test_nothing_is_left_running(tmp_path, kind):
    word = f"60.{os.getpid()}"
    source = f"import subprocess; subprocess.Popen(['sleep', '{word}'], start_new_session=True)"
    assert run(source, tmp_path, kind).status == 0
    wait_until(lambda: not process_named(word)(), 5)


def test_without_it_a_slow_program_is_still_ended_with_its_children(tmp_path):
    command = ["sh", "-c", "sleep 60 & echo $!; wait"]
    outcome = Runner((), sandbox_kind="none").run(command, tmp_path, seconds=1)
    assert outcome.status is None
    wait_until(lambda: not is_alive(int(outcome.output)), 5)


@also_without
def test_output_is_bounded_and_secrets_are_withheld(tmp_path, monkeypatch, kind):
    monkeypatch.setenv("HF_TOKEN", "sesame")
    shown = run("import os; print(os.environ)", tmp_path, kind).output
    assert b"PATH" in shown and b"sesame" not in shown
    flood = run("while True: print('x' * 9999)", tmp_path, kind)
    assert flood.status not in (0, None) and len(flood.output) <= 128 << 20


@also_without
def test_a_program_that_is_killed_from_outside_runs_again(tmp_path, kind):
    word = f"61.{os.getpid()}"
    source = "import os\nif not os.path.exists('x'):\n open('x', 'w')\n"
    source += f" os.execlp('sleep', 'sleep', '{word}')"
    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(run, source, tmp_path, kind)
        os.kill(wait_until(process_named(word))[0], signal.SIGKILL)
        assert outcome.result().status == 0
    assert run("import os; os.kill(os.getpid(), 9)", tmp_path, kind).was_killed


# Starts a command as on a kernel without Landlock.
WITHOUT_LANDLOCK = """
import errno, os, sys, seccompy
rules = seccompy.Filter()
rules.errno("landlock_create_ruleset", errno.ENOSYS)
rules.load()
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.mark.parametrize("kind", ["landlock"], indirect=True)
def test_code_runs_only_in_a_sandbox_unless_the_query_says_otherwise(axs, tiny_tokenizer, kind):
    marker = axs.home / "marker"
    code = f"import os\ntry: os.mkdir('{marker}')\nexcept OSError: pass\n{awkward.READING[0]}"
    rows = [
        {"dataset": "livecodebench", "ground_truth": "sum", "response": f"```python\n{code}\n```"},
        {"dataset": "aime25", "ground_truth": "7", "response": "\\boxed{7}"},
    ]
    query = f"scored,task=gpt_oss,{awkward.save(rows, axs.home, tiny_tokenizer)}"
    axs.env["PATH"] = str(axs.home / "bin")
    old_host = copy.copy(axs)
    old_host.command = [sys.executable, "-c", WITHOUT_LANDLOCK, *axs.command]

    def score(host, words=""):
        found = host("byquery", query + words, ",", "slice", "accuracy_parts", "sandbox_used")
        return *found["accuracy_parts"].values(), found["sandbox_used"], marker.exists()

    assert score(old_host) == (100, None, None, False)
    write(axs.home / "bin/bwrap", "#!/bin/sh\necho 'No permissions' >&2; exit 1").chmod(0o755)
    assert score(axs) == (100, 100, "landlock", False)
    assert score(old_host, ",sandbox-") == (100, 100, "none", True)


def test_sandbox_plus_fails_where_none_works(monkeypatch):
    monkeypatch.setattr(sandbox, "fault_of", lambda kind: "absent")
    with pytest.raises(Failure):
        Runner(("sh",)).select_with_probe(lambda runner: None, True)
