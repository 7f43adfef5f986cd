import json
from dataclasses import replace
from functools import cache

import pytest
from support import installed, outside_data, write

from programs.scoring import headers, mbxp, sandbox
from programs.scoring.answers import Answer, Options

SUMS = {
    "python": ("def f(): return {}", "def check(f):\n    assert f() == 3"),
    "cpp": ("int f() {{ return {}; }}", "\nint main() { return f() != 3; }"),
    "ruby": ("def f\n  {}\nend", "\nraise unless f == 3"),
    "php": ("<?php function f() {{ return {}; }}", "\nif (f() != 3) throw new Exception();"),
    "javascript": ("const f = () => {};", '\nif (!require("lodash").isEqual(f(), 3)) throw "no";'),
    "typescript": ("const f = (): number => {};", "\nimport * as a from 'assert'\na.equal(f(), 3)"),
}


def require(language):
    if problems := mbxp.probe([language], Options()):
        pytest.skip(problems[language])


@cache
def runner(language):
    return mbxp.runner_for(language, Options())


def passes(language, response, tests, **changes):
    program = mbxp.program_for(Answer(0, response.encode(), tests, f"{language}_f"))
    return mbxp.passes(language, program, replace(runner(language), **changes))


@pytest.mark.parametrize("language", SUMS)
def test_a_right_answer_passes_and_a_wrong_one_fails(language):
    require(language)
    code, tests = SUMS[language]
    right = code.format(3) + "\n```\nAnd now some prose."
    for kind in filter(lambda kind: not sandbox.fault_of(kind), sandbox.SANDBOXES):
        assert passes(language, right, tests, sandbox_kind=kind), kind
    assert not passes(language, code.format(4), tests)


@pytest.mark.parametrize("language", SUMS)
def test_canonical_solutions_fare_as_they_do_under_mxeval(language):
    require(language)
    folder = outside_data("data/mbxp")
    known_failures = {"javascript": {106, 697}, "php": {106, 697}, "typescript": {24, 318}}
    tasks = [json.loads(line) for line in (folder / f"{language}.jsonl").read_text().splitlines()]
    failing = known_failures.get(language, set())
    numbered = {int(task["task_id"].partition("/")[2]): task for task in tasks}
    for number in {*list(numbered)[:3], *failing}:
        task = numbered[number]
        code, name = task["prompt"] + task["canonical_solution"], task["entry_point"]
        program = mbxp.program_for(Answer(0, code.encode(), task["test"], f"{language}_{name}"))
        assert mbxp.passes(language, program, runner(language)) == (number not in failing), number


@pytest.mark.parametrize(
    ("response", "passed"),
    [
        ("  def f(): return max\\_of\nmax_of = 3", True),
        ("def f(): return 3\nif __name__ == '__main__': input()", True),
        ("```python\ndef f(): return 3\n```", False),
        ("raise SystemExit(0)", False),
        ("import os; os._exit(0)", False),
        ("def f(): return len(bytearray(3 << 30)) >> 30", False),
    ],
)
def test_python_is_run_as_officially_and_within_its_memory(response, passed):
    assert passes("python", response, SUMS["python"][1]) is passed


def test_php_without_its_tag_passes_and_is_counted():
    require("php")
    wrong = Answer(0, b"function f() { return 4; }", SUMS["php"][1], "php_f")
    scores = mbxp.score([wrong, Answer(1, b"", "", "cobol_f")], Options())
    assert scores.values == {"mbxp": 100}
    assert scores.details["mbxp_details"]["php_passed_without_running"] == 1
    assert "without running" in scores.caveats[0]["message"]


def test_a_toolchain_that_runs_nothing_fails_its_probe(tmp_path, monkeypatch):
    write(tmp_path / "ruby", "#!/bin/sh\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "a correct program failed" in mbxp.probe(["ruby"], Options())["ruby"]


def test_the_precompiled_header_changes_no_verdict(tmp_path):
    installed("g++")
    gxx = mbxp.runner_for("cpp", Options(), headers.precompile(tmp_path))
    assert next(tmp_path.rglob("*.gch")).stat().st_size
    include, check = "#include <bits/stdc++.h>\n", "int main() { assert(std::max(1, 2) == 1); }"
    assert not mbxp.passes("cpp", include + check, gxx)
    assert mbxp.passes("cpp", include * 2 + check.replace("== 1", "== 2"), gxx)
    assert mbxp.passes("cpp", f"#define NDEBUG\n{include}{check}", gxx)
