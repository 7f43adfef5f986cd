"""Reads the verdict on a performance run that another program made, from its detail log."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict

from programs.mlperf.detail_log import DetailLog
from programs.mlperf.performance import performance_dict, performance_list
from programs.protocol import Failure, read_request, write_result


class ReadRequest(TypedDict):
    detail_log: str


def main() -> None:
    request: ReadRequest = read_request()
    path = Path(request["detail_log"])
    if not path.is_file():
        raise Failure(f"{path} is missing, so the run did not get as far as LoadGen.")
    log = DetailLog.read(path)
    if "result_validity" not in log.values:
        raise Failure(f"{path} holds no result: the run crashed, or measured only accuracy.")
    verdict = performance_dict(log, log.sample_count())
    write_result({"performance_dict": verdict, "performance": performance_list(log, verdict)})
