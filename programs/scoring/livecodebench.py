"""Whether the Python in a response passes every test of a LiveCodeBench problem.

A row's reference is the problem's id, unless the row holds the tests itself.
"""

from __future__ import annotations

import json
import re
import shutil
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from programs.protocol import Failure, ProgressMeter, caveat
from programs.scoring.answers import Answer, CannotScore, Options, Scores, percentage
from programs.scoring.harmony import final_section
from programs.scoring.livecodebench_problems import (
    MAX_INT_DIGITS,
    TEST_COLUMNS,
    Problem,
    can_be_parsed,
    find_problems,
    problem_of,
)
from programs.scoring.runner import PASSED, Runner, cores, scratch_folder
from programs.scoring.sandbox import LIMITS, Outcome

NAMES = ("livecodebench",)
SECONDS_EACH = 60  # For one test.
_RUNNER = Runner((sys.executable,), limits=LIMITS | {"memory_bytes": 8 << 30})
_KNOWN_TO_PASS = "print(int(input()) * 7)", Problem(function=None, tests=[("6\n", "42\n")])
# More problems than both of these with a test that is not JSON mean that the user's file is wrong.
_FEW_PROBLEMS, _FEW_AS_SHARE = 3, 0.01
# An unpacked problem can take hundreds of MB, so however many workers run, only one holds one.
_UNPACKING = threading.Lock()


@dataclass(frozen=True)
class _Job:
    """One problem, which is unpacked once for all the answers to it."""

    name: str
    load: Callable[[], Problem]
    answers: list[Answer]
    is_users: bool = True  # Otherwise it was downloaded, and its checksum was verified.


def check(answers: list[Answer]) -> None:
    jobs = _own_jobs(answers)
    _refuse_damage([job for job in jobs if not can_be_parsed(job.load())], jobs)


def score(answers: list[Answer], options: Options) -> Scores:
    verdicts, unparsable = {answer.number: False for answer in answers}, []
    details: dict[str, object] = {}
    with_code = [answer for answer in answers if code_in(answer)]
    if jobs := _own_jobs(with_code) + _listed_jobs(with_code, options):
        runner, fault = _RUNNER.select_with_probe(_probe, options.sandbox)
        if fault:
            raise Failure(f"LiveCodeBench's answers cannot be run: {fault}.")
        details["sandbox_used"] = runner.sandbox_kind
        meter = ProgressMeter(len(jobs), "problems")
        # A `with` block would make an unreadable problem wait for all the others before failing.
        pool = ThreadPoolExecutor(options.workers or cores())
        results = zip(jobs, pool.map(partial(_judge, runner), jobs), strict=True)
        for done, (job, judged) in enumerate(results, 1):
            verdicts |= judged
            with _UNPACKING:
                if not (any(judged.values()) or can_be_parsed(job.load())):
                    unparsable.append(job)
            meter.update(done)
    _refuse_damage(unparsable, jobs)
    scores, names = percentage("livecodebench", verdicts), sorted({job.name for job in unparsable})
    scores.details = details | {"livecodebench_details": {"unparsable_problems": names}}
    if names:
        message = f"LiveCodeBench's evaluator cannot parse a test of {', '.join(names)}"
        scores.caveats.append(caveat(f"{message}; as in the official figure, the answers fail"))
    return scores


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


def _own_jobs(answers: list[Answer]) -> list[_Job]:
    return [
        _Job(answer.reference, partial(problem_of, answer.row, f"row {answer.number}"), [answer])
        for answer in filter(_has_own_tests, answers)
    ]


def _listed_jobs(answers: list[Answer], options: Options) -> list[_Job]:
    by_id = defaultdict(list)
    for answer in answers:
        if not _has_own_tests(answer):
            by_id[answer.reference].append(answer)
    problems = find_problems(by_id.keys(), options.livecodebench_path)
    if missing := [name for name in by_id if name not in problems]:
        message = (
            f"{options.livecodebench_path or 'LiveCodeBench'} lacks {len(missing)} problems, such "
            f"as {missing[0]!r}. Set livecodebench_path= to files that include them."
        )
        raise CannotScore(caveat(message, variables=["AXS_MIRRORS"]))
    is_users = bool(options.livecodebench_path)
    return [_Job(name, problems[name], some, is_users) for name, some in by_id.items()]


def _refuse_damage(unparsable: list[_Job], jobs: list[_Job]) -> None:
    """The official scorer fails each such problem, so a bad file would look like a bad model."""
    names = sorted({job.name for job in unparsable if job.is_users})
    total = len({job.name for job in jobs})
    if names and (len(names) == total or len(names) > max(_FEW_PROBLEMS, _FEW_AS_SHARE * total)):
        raise Failure(
            f"{len(names)} of {total} problems, such as {names[0]!r}, have a test that cannot be "
            "parsed. Write a function's arguments as JSON, one to a line, and its result as JSON."
        )


def _judge(runner: Runner, job: _Job) -> dict[int, bool]:
    with scratch_folder({}) as folder:
        with _UNPACKING:
            seconds = _save(job.load(), folder)
        outcomes = ((a.number, _run(runner, code_in(a), folder, seconds)) for a in job.answers)
        return {number: outcome.status == PASSED for number, outcome in outcomes}


def _probe(runner: Runner) -> str | None:
    code, problem = _KNOWN_TO_PASS
    with scratch_folder({}) as folder:
        outcome = _run(runner, code, folder, _save(problem, folder))
    return (
        None if outcome.status == PASSED else f"a correct program failed ({outcome.error_summary})"
    )


def _save(problem: Problem, folder: Path) -> int:
    """Write the problem for the harness, and return the time limit for all of its tests."""
    with (folder / "problem.json").open("w", encoding="utf-8") as file:
        json.dump(problem, file)
    return (SECONDS_EACH + 1) * len(problem["tests"]) + 5


def _run(runner: Runner, code: str, problem_folder: Path, seconds: int) -> Outcome:
    harness = Path(__file__).with_name("livecodebench_harness.py").read_text(encoding="utf-8")
    job = {
        "code": code,
        "seconds": SECONDS_EACH,
        "passed": PASSED,
        "max_int_digits": MAX_INT_DIGITS,
    }
    with scratch_folder({"harness.py": harness, "job.json": json.dumps(job)}) as folder:
        shutil.copy(problem_folder / "problem.json", folder)  # The program may change its copy.
        return runner.run([sys.executable, "-I", "-X", "utf8", "harness.py"], folder, seconds)
