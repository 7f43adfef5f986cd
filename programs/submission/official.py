"""MLCommons' own submission checker, run unedited."""

from __future__ import annotations

import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from programs.asking import axs, later
from programs.entries import Value
from programs.protocol import Failure
from programs.submission.intent import Intent

CHECKER = "tools/submission/submission_checker/main.py"
CHECKER_LOG = Path("checker.log")
STAND_IN_FLAG = "--skip-dataset-size-check"


class CheckerVerdict(TypedDict):
    accepted: bool
    flags: list[str]
    results: int
    errors: list[str]


def find_checkout(intent: Intent) -> Path | None:
    """The checkout of mlcommons/inference. None if the checks are off or it cannot be fetched."""
    if not intent.has_checker:
        return None
    if given := intent.request["inference"]:
        return require_scripts(Path(given["path"]), intent)
    if (forms := _forms(intent))["path"].is_given:
        return require_scripts(forms["path"].path(), intent)
    with suppress(Failure):
        return Path(axs("byquery", forms["query"].text(), ",", "get_path"))
    return None


def later_lines(intent: Intent) -> list[str]:
    """A rehearsal fetches the checker itself, so it tells `prepare` of that."""
    is_fetched = intent.has_checker and intent.is_rehearsal and not intent.request["inference_path"]
    if not is_fetched or (forms := _forms(intent))["path"].is_given:
        return []
    return [later(forms["query"].text())]


def _forms(intent: Intent) -> dict[str, Value]:
    stated = intent.round.checker
    return stated.fields(("query", "path")) if isinstance(stated.raw, dict) else {"path": stated}


def verification_script(test: str) -> str:
    return f"compliance/{test}/run_verification.py"


def require_scripts(checkout: Path, intent: Intent) -> Path:
    for script in (CHECKER, *map(verification_script, intent.task.compliance)):
        if not (checkout / script).is_file():
            raise Failure(f"{checkout} has no {script}. Give a checkout of mlcommons/inference.")
    return checkout


def run_checker(
    checkout: Path, tree: Path, version: str, results: int, flags: list[str]
) -> CheckerVerdict:
    """The checker accepts an empty tree, so it must also have counted all the `results`."""
    options = ["--input", str(tree), "--version", version, "--csv", "summary.csv", *flags]
    done = subprocess.run(
        [sys.executable, "-B", str(checkout / CHECKER), *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    with CHECKER_LOG.open("a", encoding="utf-8") as log:
        log.write(f"$ {CHECKER} {' '.join(options)}\n{done.stdout}\n")
    counted = re.search(r"\] Results=(\d+),", done.stdout)
    accepted = int(counted[1]) if counted else 0
    errors = re.findall(r"(?m) ERROR\] (.*)$", done.stdout.replace(f"{tree}/", ""))
    return {
        "accepted": done.returncode == 0 and accepted == results,
        "flags": flags,
        "results": accepted,
        "errors": list(dict.fromkeys(errors)) if counted else done.stdout.splitlines()[-1:],
    }
