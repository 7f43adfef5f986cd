"""TEST06, which catches a system that inflates its token counts.

MLCommons' script exits with 0 on failure, and assumes that the end token is 2, so we run the checks
ourselves too.
"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from array import array
from pathlib import Path
from typing import NotRequired, TypedDict

from programs.benchmark.accuracy_log import ACCURACY_LOG, TYPE_CODES, read_responses
from programs.inputs import refuse_placeholder
from programs.protocol import Failure, caveat, read_request, read_request_to_check, write_result

REPORT = Path("TEST06/verify_accuracy.txt")


class VerificationRequest(TypedDict):
    accuracy_log_path: str
    loadgen_scenario: str
    end_token_id: int
    script_path: str | None


class LoggedSample(TypedDict):
    data: str
    token_data: NotRequired[str]
    token_count: NotRequired[int]


def main() -> None:
    if sys.argv[1:] == ["check"]:
        _check_inputs(read_request_to_check())
        return
    request: VerificationRequest = read_request()
    path, scenario = Path(request["accuracy_log_path"]), request["loadgen_scenario"]
    dtype = read_responses(path).dtype
    checks = check(json.loads(path.read_bytes()), dtype, request["end_token_id"], scenario)
    failed = [name for name, verdict in checks.items() if not verdict]

    copy = REPORT.parent / "accuracy" / ACCURACY_LOG
    copy.parent.mkdir(parents=True)
    shutil.copyfile(path, copy)
    if script := request["script_path"]:
        if not _passes_officially(script, copy, dtype, scenario):
            failed.append("MLCommons' script")
    else:
        lines = [f"{name} pass: {verdict}\n" for name, verdict in checks.items()]
        REPORT.write_text(f"{''.join(lines)}TEST06 was verified by axs, not by MLCommons' script\n")
    warnings = [caveat(f"TEST06 failed: {', '.join(failed)}")] if failed else []
    write_result({"passed": not failed, "failed_checks": failed}, warnings)


def _check_inputs(request: VerificationRequest) -> None:
    refuse_placeholder(log := Path(request["accuracy_log_path"]))
    read_responses(log)
    if (script := request["script_path"]) and not Path(script).is_file():
        raise Failure(f"script_path must be run_verification.py itself, but {script} is a folder.")


def check(log: list[LoggedSample], dtype: str, end_id: int, scenario: str) -> dict[str, bool | str]:
    responses = [array(TYPE_CODES[dtype], bytes.fromhex(entry["data"])).tolist() for entry in log]
    starts_agree = all(e.get("token_data") and e["data"].startswith(e["token_data"]) for e in log)
    return {
        "First token check": "Skipped" if scenario == "Offline" else starts_agree,
        "EOS check": all(tokens[-2:] != [end_id, end_id] for tokens in responses),
        "Sample length check": list(map(len, responses)) == [e.get("token_count") for e in log],
    }


def _passes_officially(script: str, log: Path, dtype: str, scenario: str) -> bool:
    options = ["-c", str(log.parent), "-o", "official", "-s", scenario, "-d", dtype]
    if subprocess.run([sys.executable, "-B", script, *options], check=False).returncode:
        raise Failure(f"{script} crashed. Its output is above.")
    ("official" / REPORT).replace(REPORT)
    shutil.rmtree("official")
    return "TEST06 verification complete" in REPORT.read_text()
