"""Whether the Python in a response passes every test of a LiveCodeBench problem.

A row's reference is the problem's id, unless the row holds the tests itself.
"""

from __future__ import annotations

import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from programs.protocol import Failure, ProgressMeter, caveat
from programs.scoring.answers import Answer, Options, Scores, percentage
from programs.scoring.downloads import CannotScore
from programs.scoring.harmony import final_section
from programs.scoring.livecodebench_problems import TEST_COLUMNS, Problem, find_problems, problem_of
from programs.scoring.runner import PASSED, Outcome, Runner, cores, scratch_folder

NAMES = ("livecodebench",)
SECONDS_EACH = 60  # For one test.
_RUNNER = Runner((sys.executable,), memory_bytes=8 << 30)
_KNOWN_TO_PASS = "print(int(input()) * 7)", Problem(function=None, tests=[("6\n", "42\n")])


def check(answers: list[Answer]) -> None:
    for answer in filter(_has_own_tests, answers):
        problem_of(answer.row, f"row {answer.number}")


def score(answers: list[Answer], options: Options) -> Scores:
    verdicts = {answer.number: False for answer in answers}
    if jobs := _jobs([answer for answer in answers if code_in(answer)], options):
        runner, fault = _RUNNER.select_with_probe(_probe, options.sandbox)
        if fault:
            raise Failure(f"LiveCodeBench's answers cannot be run: {fault}.")
        meter = ProgressMeter(len(jobs), "problems")
        # A `with` block would make an unreadable problem wait for all the others before failing.
        pool = ThreadPoolExecutor(options.workers or cores())
        for done, judged in enumerate(pool.map(lambda job: _judge(runner, *job), jobs), 1):
            verdicts |= judged
            meter.update(done)
    return percentage("livecodebench", verdicts)


def code_in(answer: Answer) -> str:
    """DeepSeek-R1's script takes the first Python block, and gpt-oss's the last of any kind."""
    if not answer.is_harmony:
        return next(iter(_blocks("python", answer.response)), "")
    for text in (final_section(answer.response), answer.response):
        if blocks := _blocks("python", text):
            return blocks[-1]
        if blocks := _blocks("", text):
            return re.sub(r"(?i)\Apy(thon)?\s*\n", "", blocks[-1])
    return ""


def _blocks(language: str, text: str) -> list[str]:
    return [block.strip() for block in re.findall(f"(?s)```{language}(.*?)```", text)]


def _has_own_tests(answer: Answer) -> bool:
    return any(answer.row.get(column) for column in TEST_COLUMNS)


def _jobs(
    answers: list[Answer], options: Options
) -> list[tuple[Callable[[], Problem], list[Answer]]]:
    """Group the answers by problem, so that each problem is unpacked only once."""
    jobs: list[tuple[Callable[[], Problem], list[Answer]]] = []
    by_id = defaultdict(list)
    for answer in answers:
        if _has_own_tests(answer):
            jobs.append((partial(problem_of, answer.row, f"row {answer.number}"), [answer]))
        else:
            by_id[answer.reference].append(answer)
    problems = find_problems(by_id.keys(), options.livecodebench_path)
    if missing := [name for name in by_id if name not in problems]:
        message = (
            f"{options.livecodebench_path or 'LiveCodeBench'} lacks {len(missing)} problems, such "
            f"as {missing[0]!r}. Set livecodebench_path= to files that include them."
        )
        raise CannotScore(caveat(message, variables=["AXS_MIRRORS"]))
    return jobs + [(problems[name], some) for name, some in by_id.items()]


def _judge(runner: Runner, load: Callable[[], Problem], answers: list[Answer]) -> dict[int, bool]:
    problem = load()
    return {a.number: _run(runner, code_in(a), problem).status == PASSED for a in answers}


def _probe(runner: Runner) -> str | None:
    outcome = _run(runner, *_KNOWN_TO_PASS)
    return (
        None if outcome.status == PASSED else f"a correct program failed ({outcome.error_summary})"
    )


def _run(runner: Runner, code: str, problem: Problem) -> Outcome:
    harness = Path(__file__).with_name("livecodebench_harness.py").read_text(encoding="utf-8")
    job = json.dumps({**problem, "code": code, "seconds": SECONDS_EACH, "passed": PASSED})
    with scratch_folder({"harness.py": harness, "job.json": job}) as folder:
        seconds = (SECONDS_EACH + 1) * len(problem["tests"]) + 5
        return runner.run([sys.executable, "-I", "-X", "utf8", "harness.py"], folder, seconds)
