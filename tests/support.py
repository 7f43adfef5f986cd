"""Drives axs as a user does: as a process, on a work collection of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
import zlib
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMOL_COMMIT = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
DEMO_ROWS = ROOT / "recipes/mlperf/demo_dataset_mixtral/rows.jsonl"
NLTK_DATA = FIXTURES / "nltk_data"


def outside_data(relative):
    """Public test data that is not in the repository. Tests that need it skip without it."""
    path = Path(os.environ.get("AXS_TEST_DATA", ROOT.parent / "shared")) / relative
    if not path.exists():
        pytest.skip(f"{relative} is not under $AXS_TEST_DATA")
    return path


def outside_checkout(variable):
    """Another project's source, which a test runs as a black box."""
    if not os.environ.get(variable):
        pytest.skip(f"${variable} does not name a checkout")
    return Path(os.environ[variable]).resolve()


def installed(command):
    if not shutil.which(command):
        pytest.skip(f"{command} is not installed")
    return command


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def mentions(message, *names):
    """Whether it holds each name as a whole word, however the rest is worded."""
    return all(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", message) for name in names)


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def demo_rows():
    return [json.loads(line) for line in DEMO_ROWS.read_text().splitlines()]


def make_slow(folder, minutes=11):
    """Rewrite the record of a result or an attempt, as if it had taken that long."""
    data = json.loads((path := Path(folder) / "data_axs.json").read_text())
    record = data["__provenance"]
    ended = datetime.fromisoformat(record.get("finished") or record["started"])
    record["started"] = (ended - timedelta(minutes=minutes)).isoformat()
    write(path, data)


class Process(subprocess.Popen):
    """Stopped if its `with` block fails or times out. Popen would wait for it, even for hours."""

    def __exit__(self, error_type, *rest):
        if error_type:
            self.terminate()  # Unlike SIGKILL, this lets axs stop its programs.
            with suppress(subprocess.TimeoutExpired):
                self.wait(10)
            self.kill()
        return super().__exit__(error_type, *rest)


@cache
def _index_of_bundled_recipes():
    """The name and content of the index that the first commands leave on a new machine."""
    with tempfile.TemporaryDirectory() as home:
        axs = Axs(Path(home).resolve())
        axs("recipes")
        axs.probe("nothing")
        (index,) = (axs.home / "cache").glob("*.sqlite")
        assert index.stem.endswith(_index_suffix(axs.work))
        return index.name.replace(_index_suffix(axs.work), "{}"), index.read_bytes()


def _index_suffix(work_collection):
    return f"{zlib.crc32(os.fsencode(work_collection)):08x}"


def with_forks(env):
    """Lets axs and its programs skip their imports. See startup/fork_client.py."""
    folder = os.environ.get("TEST_FORK_FOLDER")
    return {"TEST_FORK_SERVERS": folder, **env} if folder else env


class Axs:
    def __init__(self, home, command=(sys.executable, "-m", "axs_core"), work="work"):
        self.home = home
        self.work = home / work
        self.command = list(command)
        self.env = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("AXS_", "NLTK_"))},
            "AXS_WORK_COLLECTION": str(self.work),
            "AXS_CACHE_DIR": str(home / "cache"),
            "NLTK_DATA": str(NLTK_DATA),
        }

    def with_warm_index(self):
        """Spares the test's first command the parsing of every bundled recipe."""
        name, content = _index_of_bundled_recipes()
        write(self.home / "cache" / name.format(_index_suffix(self.work)), content)
        return self

    def with_file_limit(self, size):
        """The same axs, whose writes fail where a file would grow beyond `size` bytes."""
        script = f'ulimit -f {size // 512}; trap "" XFSZ; exec "$@"'
        limited = Axs(self.home, ["sh", "-c", script, "sh", *self.command])
        limited.env = self.env
        return limited

    def start(self, *words, env=None, **options):
        """A process that starts from nothing, as its programs do, and that a test may signal."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        options.setdefault("stdin", subprocess.DEVNULL)
        return Process(
            [*self.command, *map(str, words)],
            cwd=self.home,
            env=self.env | {key: str(value) for key, value in (env or {}).items()},
            **options,
        )

    def run(self, *words, status=0, timeout=300, env=None, cold=False, **options):
        env = env or {}
        with self.start(*words, env=env if cold else with_forks(env), **options) as child:
            stdout, stderr = child.communicate(timeout=timeout)
        assert child.returncode == status, stderr
        return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)

    def __call__(self, *words, **options):
        """The result of a command that must succeed."""
        return json.loads(self.run("--json", *words, **options).stdout)

    def fails(self, *words, status=1, **options):
        """What a command that must fail has to say."""
        done = self.run(*words, status=status, **options)
        assert done.stdout in ("", "None\n")
        return done.stderr

    def get(self, query, key, **options):
        return self("byquery", query, ",", "get", key, **options)

    def name(self, query, *flags, **options):
        return self("byquery", query, *flags, ",", "get_name", **options)

    def path(self, query, *file_name, **options):
        return Path(self("byquery", query, ",", "get_path", *file_name, **options))

    def probe(self, query, **options):
        return self("byquery", query, "---", **options)

    def states(self, *query):
        return sorted(row["state"] for row in self("list", *query))

    def entry(self, name, data, code=None):
        write(self.work / name / "data_axs.json", data)
        if code:
            write(self.work / name / "code_axs.py", textwrap.dedent(code))
        self("bypath", self.work / name, ",", "attach")

    def recipe(self, name, yaml, program=""):
        """The program finds `request` and fills `result`. Each of its starts is counted."""
        yaml = textwrap.dedent(yaml)
        if not re.search("^run:", yaml, re.MULTILINE):
            yaml += '\nrun: ["${python}", "${recipe}/main.py"]\n'
        source = _PROGRAM.format(
            starts=str(self.home / f"{name}.starts"), body=textwrap.dedent(program)
        )
        write(self.work / name / "main.py", source)
        return write(self.work / name / "recipe.yaml", yaml)

    def starts(self, name):
        """The process id of each start of a recipe's program."""
        path = self.home / f"{name}.starts"
        return [int(pid) for pid in path.read_text().split()] if path.exists() else []


_PROGRAM = """\
import json, os, sys, time
with open({starts!r}, "a") as starts:
    starts.write(f"{{os.getpid()}}\\n")
request, result = json.load(open("request.json")), {{}}
def wait_for(path):
    for _ in range(3000):
        if os.path.exists(path):
            return
        time.sleep(0.02)
    sys.exit("waited in vain for " + path)
{body}
with open("result.json", "w") as file:
    json.dump(result, file)
"""
