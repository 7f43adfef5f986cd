"""Runs each code answer against its tests, as the official scorer does, quirks included."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from functools import cache
from pathlib import Path

from programs.protocol import Caveat, Failure, ProgressMeter, caveat
from programs.scoring import headers
from programs.scoring.answers import Answer, Scores
from programs.scoring.sandbox import Outcome, run_limited
from programs.scoring.toolchains import PROBE_OUTPUT, TOOLCHAINS, Toolchain

NAMES = ("mbxp",)
RUN_SECONDS, BUILD_SECONDS = 20, 100
Variables = dict[str, str]


def language_of(answer: Answer) -> str:
    return str(answer.id).partition("_")[0].lower()


def languages_of(answers: Iterable[Answer]) -> list[str]:
    """Rows in any other language are left out of the score, as they officially are."""
    return sorted(set(map(language_of, answers)) & TOOLCHAINS.keys())


def check(answers: list[Answer]) -> None:
    for answer in answers:
        if "_" not in str(answer.id):
            raise Failure(f"the id of row {answer.number} is {answer.id!r}, not LANGUAGE_FUNCTION")


def obstacles(answers: list[Answer]) -> list[str]:
    return list(probe(languages_of(answers)).values())


def program_for(answer: Answer) -> str:
    code = answer.response.partition("```")[0].replace("\\_", "_")
    if language_of(answer) != "python":
        return f"{code}{answer.reference}"
    return f"{code.lstrip()}\n{answer.reference}\ncheck({answer.id.partition('_')[2]})"


def passes(language: str, program: str, variables: Variables | None = None) -> bool:
    succeeded, outcome = _execute(TOOLCHAINS[language], program, variables)
    try:
        outcome.output.decode()
    except UnicodeDecodeError:
        return False  # The official scorer trips over such output, and counts a failure.
    return succeeded


def probe(languages: list[str]) -> dict[str, str]:
    """What is wrong with each toolchain that fails a right program, and the cure.

    The official scorer takes a missing compiler for wrong answers, and says nothing.
    """
    with ThreadPoolExecutor(cores()) as pool:
        return _problems(dict(zip(languages, pool.map(_fault_of, languages), strict=True)))


def _problems(faults: dict[str, str | None]) -> dict[str, str]:
    return {
        language: f"{language} answers cannot be run: {fault}. {TOOLCHAINS[language].cure}"
        for language, fault in faults.items()
        if fault
    }


def score(answers: list[Answer], workers: int | None) -> Scores:
    languages = languages_of(answers)
    programs = {
        answer.number: (language_of(answer), program_for(answer))
        for answer in answers
        if language_of(answer) in languages
    }
    verdicts, problems = _run_all(programs, workers or cores())

    totals = Counter(map(language_of, answers))
    passing = [programs[number] for number, passed in verdicts.items() if passed]
    passed_by = Counter(language for language, _ in passing)
    unrun = sum(language == "php" and not _opens_php(program) for language, program in passing)
    details = {
        "passed": {name: None if name in problems else passed_by[name] for name in languages},
        "total": {name: totals[name] for name in languages},
        "php_passed_without_running": unrun,
    }
    caveats = [_toolchain_caveat(name, problem) for name, problem in problems.items()]
    if unrun:
        message = f"{unrun} PHP answers have no <?php tag, so they passed without running"
        caveats.append(caveat(f"{message}; mbxp counts them, as the official figure does"))
    share = 100 * len(passing) / len(programs) if programs and not problems else None
    return Scores({"mbxp": share}, verdicts, details={"mbxp_details": details}, caveats=caveats)


def _run_all(
    programs: dict[int, tuple[str, str]], workers: int
) -> tuple[dict[int, bool], dict[str, str]]:
    """Verdicts, and each toolchain's problem. A job waits only for jobs that are ahead of it."""
    counts = Counter(language for language, _ in programs.values())
    with (
        tempfile.TemporaryDirectory(prefix="mbxp-") as scratch,
        ThreadPoolExecutor(workers) as pool,
    ):
        is_worth_it = counts["cpp"] >= headers.PROGRAMS_THAT_REPAY_IT
        header = pool.submit(lambda: headers.precompile(Path(scratch)) if is_worth_it else {})
        probes: dict[str, Future[str | None]] = {}
        jobs: dict[int, Future[bool]] = {}

        def variables(language: str) -> Variables:
            return header.result() if language == "cpp" else {}

        def judge(language: str, program: str) -> bool:
            return not probes[language].result() and passes(language, program, variables(language))

        for language in sorted(counts, key=lambda name: name == "cpp"):
            probes[language] = pool.submit(lambda name: _fault_of(name, variables(name)), language)
            own = {number: job for number, job in programs.items() if job[0] == language}
            jobs |= {number: pool.submit(judge, *job) for number, job in own.items()}
        meter = ProgressMeter(len(jobs), "programs")
        for done, _ in enumerate(as_completed(jobs.values()), 1):
            meter.update(done)
    problems = _problems({language: probes[language].result() for language in sorted(probes)})
    verdicts = {n: job.result() for n, job in jobs.items() if programs[n][0] not in problems}
    return verdicts, problems


def _opens_php(program: str) -> bool:
    return "<?" in program


def _execute(
    toolchain: Toolchain, program: str, variables: Variables | None
) -> tuple[bool, Outcome]:
    if "node" in toolchain.run:
        variables = {"NODE_PATH": os.pathsep.join(node_paths())}
    with tempfile.TemporaryDirectory(prefix="mbxp-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        (folder / toolchain.file_name).write_text(program, encoding="utf-8", errors="replace")
        if toolchain.build:
            outcome = run_limited(list(toolchain.build), folder, BUILD_SECONDS, variables)
            if outcome.status != toolchain.built_status:
                return False, outcome
        outcome = run_limited(list(toolchain.run), folder, RUN_SECONDS, variables)
        return outcome.status == toolchain.passed_status, outcome


def _fault_of(language: str, variables: Variables | None = None) -> str | None:
    toolchain = TOOLCHAINS[language]
    if missing := [command for command in toolchain.commands if not shutil.which(command)]:
        return f"{' and '.join(missing)} not found on PATH"
    succeeded, outcome = _execute(toolchain, toolchain.probe, variables)
    if succeeded and PROBE_OUTPUT in outcome.output:
        return None
    lines = outcome.output.decode(errors="replace").strip().splitlines()
    said = next((line for line in lines if "error" in line.lower()), lines[-1] if lines else "")
    return f"a correct program failed ({said.strip()[:160] or f'exit status {outcome.status}'})"


def _toolchain_caveat(language: str, problem: str) -> Caveat:
    commands = TOOLCHAINS[language].commands
    uses_node = "node" in commands
    return caveat(
        f"mbxp is null, since {problem} The next ask then scores again, without a new run",
        commands=commands,
        paths=[os.path.join(path, "lodash") for path in node_paths()] if uses_node else [],
        variables=["NODE_PATH"] if uses_node else [],
    )


@cache
def node_paths() -> list[str]:
    """NODE_PATH, and where `npm install -g` puts packages: node itself does not look there."""
    paths = os.environ.get("NODE_PATH", "").split(os.pathsep)
    if shutil.which("npm"):
        outcome = run_limited(["npm", "root", "-g"], Path(tempfile.gettempdir()), RUN_SECONDS)
        paths += outcome.output.decode(errors="replace").split("\n") if outcome.status == 0 else []
    return [os.path.abspath(path) for path in paths if os.path.isabs(path)]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
