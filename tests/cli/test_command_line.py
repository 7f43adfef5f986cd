import json
import os
import pty
import re
import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from axs_core import __version__
from axs_core.cli import table as command_table
from axs_core.cli.commands import CommandEntry, CommandKernel
from axs_core.cli.options import vet_options
from axs_core.cli.table import COMMANDS
from axs_core.cli.words import parse_pipeline
from axs_core.errors import UsageError
from axs_core.reporter import Reporter


@pytest.mark.parametrize(
    ("word", "value"),
    [
        ("--k", True),
        ("--k-", False),
        ("--k,", []),
        ("--k=a=b", "a=b"),
        ("--k:=1:x", [1, "x"]),
        ("--k/,=1,2/3", [[1, 2], [3]]),
        ("--k,::=a:1,2:b", {"a": 1, 2: "b"}),
        ('---k={"a": "08"}', {"a": "08"}),
        ("--k#=#{x}#", ["^^", "substitute", "#{x}#"]),
        ("--k^func,=len,abc", ["^", "func", ["len", "abc"]]),
    ],
)
def test_option_forms(word, value):
    assert parse_pipeline(["get", word])[0][2] == {"k": value}


def test_separators_and_labels():
    assert parse_pipeline(shlex.split("x:r: a 1 , , b ,0 c --- ,name ^d:2")) == [
        ["a", [1], {}, "x", "r"],
        [],
        ["b", [], {}, None, None],
        0,
        ["c", [False], {}, None, None],
        "name",
        ["noop", [["^", "d", [2]]], {}, None, None],
    ]


@given(st.lists(st.text('-,:=^#+.a1/[ "', max_size=9), min_size=1, max_size=5))
def test_any_words_parse_or_are_refused_in_words(words):
    try:
        assert isinstance(parse_pipeline(words)[-1][0], str)
    except UsageError as error:
        assert error.message


@pytest.mark.parametrize(
    ("line", "status", "complaint"),
    [
        ("byquery unicorn", 1, "no entry answers unicorn"),
        ("byquery unicorn , get x", 1, "no entry answers unicorn"),
        ("byquery unicorn ,0 func str", 1, "no entry answers unicorn"),
        ("byquery unicorn --- , get x", 1, "get on None: no entry answers unicorn"),
        ("byname python_evn", 1, "Did you mean python_env?"),
        ("byname python_env , get sumary", 1, "Did you mean summary?"),
        ("byname python_env , summary", 2, "use `get summary`"),
        ("func int x", 1, "ValueError"),
        ("byqeury x", 2, "Did you mean byquery?"),
        ("--jsno list", 2, "Did you mean --json?"),
        ("byquery x --frseh+", 2, "Did you mean --fresh?"),
        ("byquery x --total_sample_count=3", 2, "Parameters go inside the query"),
        ("byquery x , get y --fresh+", 2, "right after the query"),
        ("byname python_env , get _recipe.run", 1, "use `dig _recipe.run`"),
        ("list --state=faild", 2, "Did you mean failed?"),
        ("byquery x, y=1", 2, "without spaces"),
        ("byquery 'x,a b'", 2, "cannot read the condition 'a b'"),
        ("noop 1 ,0", 2, "ends with ',0'"),
        ("get x --two-words=1", 2, "cannot read the option"),
    ],
)
def test_a_failure_has_a_status_a_cause_and_no_traceback(axs, line, status, complaint):
    stderr = axs.fails(*shlex.split(line), status=status)
    assert complaint in stderr
    assert "Traceback" not in stderr


def test_a_probe_that_finds_nothing_is_no_failure(axs):
    assert axs.run("byquery", "unicorn", "---").stdout == "None\n"


def test_debug_shows_the_traceback(axs):
    assert "Traceback" in axs.fails("--debug", "func", "int", "x")


def test_json_is_strict(axs):
    assert axs("func", "float", "nan") is None
    assert axs("func", "divmod", "9", "4") == [2, 1]


def test_help_and_version_touch_nothing(axs):
    assert "usage: axs" in axs.run("--help").stdout
    assert axs.run("--version").stdout == f"axs {__version__}\n"
    assert "--fresh+" in axs.run("byquery", "--help").stdout
    assert not axs.work.exists()


def test_every_action_is_described_and_its_examples_run(axs):
    actions = {
        name: getattr(kind, name).__doc__
        for kind in (CommandKernel, CommandEntry)
        for name in dir(kind)
        if hasattr(getattr(kind, name), "action")
    }
    assert all(actions.values())
    texts = [*actions.values(), *(command.details for command in COMMANDS.values())]
    examples = re.findall(r"^ *axs (.+)$", "\n".join(texts), re.MULTILINE)
    assert len(examples) > 15
    for example in examples:
        axs.run(*shlex.split(example))


def test_recipes_and_list(axs):
    yaml = (
        "summary: Makes [bold]things.\nprovides: thing\nparameters: {n: {type: int, help: Size.}}"
    )
    axs.recipe("maker", yaml)
    assert re.search(r"maker +thing,n=\.\.\. +Makes \[bold\]things", axs.run("recipes").stdout)
    assert re.search(r"n: int \(required\)\s+Size", axs.run("recipes", "maker").stdout)
    name = axs.name("thing,n=1")
    assert re.search(rf"{name} +complete +[\d.]+ kB +\ds +thing,n=1", axs.run("list").stdout)
    assert [row["name"] for row in json.loads(axs.run("list", "thing", "--json").stdout)] == [name]


PROGRESS = """
    for done in (1, 2):
        fields = {"done": done, "total": 4, "unit": "rows", "seconds_left": 90}
        print("::progress", json.dumps(fields))
        time.sleep(0.7)
"""


def test_progress_is_plain_lines_in_a_log(axs):
    axs.recipe("job", "provides: job", PROGRESS)
    stderr = axs.run("byquery", "job").stderr
    assert "job | 1/4 rows, 1m 30s left\n" in stderr
    assert "2/4" not in stderr
    assert "\x1b" not in stderr


def test_progress_is_a_bar_on_a_terminal(axs):
    axs.recipe("job", "provides: job", PROGRESS)
    screen, terminal = pty.openpty()
    with axs.start("byquery", "job", stderr=terminal, env={"TERM": "xterm", "PYTHONUTF8": 1}):
        os.close(terminal)
        drawn = subprocess.run(["cat"], stdin=screen, capture_output=True).stdout.decode()
    os.close(screen)
    assert "━" in drawn
    assert "2/4 rows, 1m 30s left" in drawn


@pytest.mark.parametrize("table", ["COMMANDS", "ENTRY_COMMANDS"])
def test_every_command_is_in_the_help_and_refuses_an_option_that_it_lacks(axs, monkeypatch, table):
    monkeypatch.setenv("AXS_CACHE_DIR", str(axs.home / "cache"))
    axs.recipe("job", "provides: job")
    usage, kernel = axs.run("--help").stdout, CommandKernel(str(axs.work), Reporter())
    before = ["byquery", "job", ","] if table == "ENTRY_COMMANDS" else []
    for name, command in getattr(command_table, table).items():
        assert command.summary in usage
        words = [*before, name, *("job" for _ in command.arguments)]
        switches = [f"--{option}=no" for option, value in command.options.items() if not value]
        for option in ("--bogus=1", *switches):
            with pytest.raises(UsageError, match=r"has no option --bogus|takes no value"):
                vet_options(kernel, parse_pipeline([*words, option]), set())


def test_an_entrys_own_action_keeps_its_own_options(axs):
    axs.entry("door", {}, "def lock(key='none'):\n    return key")
    assert axs("byname", "door", ",", "lock", "--key=brass") == "brass"
