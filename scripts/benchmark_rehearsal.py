"""Rehearses a closed submission of each MLPerf task at full size, and reports what axs costs.

    python scripts/benchmark_rehearsal.py FOLDER --inference CHECKOUT --prm800k CHECKOUT

The datasets and the server are stand-ins. The accuracy runs and their scoring come first, one task
at a time, against a server that is as fast as it can be. The timed runs mostly wait for a slower
server, so all tasks make theirs at once. Given the same FOLDER again, it goes on from there.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from huggingface_hub import snapshot_download

from scripts.stand_in_data import STORAGE, StandIns
from scripts.stand_in_server import TTFT_S

# The number of rows of each task's timed runs, and the mean length of their responses.
TASKS = {
    "llama3_1": (13_368, 122),
    "llama2": (24_576, 294),
    "mixtral": (15_000, 145),
    "llama3_1_405b": (8313, 684),
    "deepseek_r1": (4388, 3886),
    "gpt_oss": (6396, 1278),
}
_TPOT_MS, _SECONDS_FOR_A_PASS = 5, 335  # Two passes then fill Offline's minimum duration.
_FIELDS = (
    "framework=stand-in:starting_weights_filename=none:weight_data_types=none:retraining=no"
    ":weight_transformations=none:host_processor_model_name=none:accelerator_model_name=none"
    ":number_of_nodes=1:accelerators_per_node=0"
)


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # Of all of axs's processes together.

    def __str__(self) -> str:
        return (
            f"{self.seconds:.0f} s, {self.cpu_seconds:.0f} s of CPU, {self.peak_bytes / 1e9:.2f} GB"
        )


class Rehearsal:
    def __init__(self, task: str, port: int, tokenizer: str, arguments: argparse.Namespace) -> None:
        self._task, self._port, self._tokenizer, self._arguments = task, port, tokenizer, arguments
        self._folder = folder = arguments.folder.absolute() / task
        if not (folder / "responses.pkl").exists():
            folder.mkdir(parents=True, exist_ok=True)
            StandIns(folder, tokenizer).write(task)
        self._work = (
            f"task={task},framework=openai,endpoint_url=http://127.0.0.1:{port},"
            f"tokenizer_path={tokenizer},sut_name=stand-in,prm800k_path={arguments.prm800k}"
        )
        if (tests := folder / "livecodebench.jsonl").exists():
            self._work += f",livecodebench_path={tests}"
        self._submission = (
            f"submission,{self._work},rehearsal+,full_size+,division=closed,submitter=Example,"
            f"inference_path={arguments.inference},fields:={_FIELDS}"
        )

    def score(self) -> None:
        self._step("preparing", "prepare", self._submission)
        with self._server(slots=4096, tpot_ms=1):
            for scenario in ("Offline", "Server"):
                query = f"loadgen_output,{self._work},loadgen_scenario={scenario}"
                self._step(f"{scenario} accuracy", "byquery", query, ",", "get", "sample_count")
                self._step(f"{scenario} scoring", "byquery", query, ",", "get", "accuracy_dict")

    def submit(self) -> None:
        rows, length = TASKS[self._task]
        slots = math.floor(rows / _SECONDS_FOR_A_PASS * (TTFT_S + length * _TPOT_MS / 1000))
        query = self._submission
        if self._task not in self._arguments.search:
            query += f",offline_qps={rows / _SECONDS_FOR_A_PASS:.1f},server_qps={rows / 620:.1f}"
        with self._server(slots, _TPOT_MS):
            reading = [",", "slice", "checker", "not_submittable_because"]
            self._step("the rest", "byquery", query, *reading)

    @contextmanager
    def _server(self, slots: int, tpot_ms: float) -> Iterator[None]:
        program, responses = Path(__file__).with_name("stand_in_server.py"), "responses.pkl"
        words = [program, self._folder / responses, self._tokenizer, self._port, slots, tpot_ms]
        with subprocess.Popen([sys.executable, *map(str, words)]) as server:
            try:
                while server.poll() is None and not _is_listening(self._port):
                    time.sleep(0.1)
                yield
            finally:
                server.kill()

    def _step(self, name: str, *words: str) -> None:
        environment = os.environ | {
            "AXS_WORK_COLLECTION": str(self._folder / "collection"),
            "AXS_CACHE_DIR": str(self._folder / "cache"),  # So that the tasks do not take turns.
            "AXS_MIRRORS": f"{STORAGE}={(self._folder / 'mirror').as_uri()}",
        }
        argv = [self._arguments.axs, "--json", *words]
        value, cost = _measured(argv, environment, self._folder / "axs.log")
        print(f"{self._task}, {name}: {cost}\n    {value}", flush=True)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def _measured(argv: list[str], environment: dict[str, str], log: Path) -> tuple[Any, Cost]:
    """Sample the processes, since the client's workers end without being waited for."""
    started, peak, cpu = time.monotonic(), 0, {}
    with tempfile.TemporaryFile() as output, log.open("a") as errors:
        axs = psutil.Popen(argv, stdout=output, stderr=errors, env=environment, cwd=log.parent)
        while axs.poll() is None:
            memory = 0
            with suppress(psutil.Error):
                for process in [axs, *axs.children(recursive=True)]:
                    with suppress(psutil.Error):
                        memory += process.memory_info().rss
                        cpu[process.pid, process.create_time()] = sum(process.cpu_times()[:2])
            peak = max(peak, memory)
            time.sleep(0.2)
        output.seek(0)
        value = f"FAILED, see {log}" if axs.returncode else json.load(output)
    return value, Cost(time.monotonic() - started, sum(cpu.values()), peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the stand-ins and the results; about 10 GB")
    parser.add_argument("--inference", type=os.path.abspath, required=True, help="MLCommons' code")
    parser.add_argument("--prm800k", type=os.path.abspath, required=True, help="OpenAI's grader")
    parser.add_argument("--axs", default="axs", help="the program to measure")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--search", nargs="*", default=[], help="tasks that search for their rates")
    parser.add_argument("--accuracy-only", action="store_true")
    arguments = parser.parse_args()
    tokenizer = snapshot_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "*.txt"]
    )
    rehearsals = [
        Rehearsal(task, 18_400 + list(TASKS).index(task), tokenizer, arguments)
        for task in arguments.tasks
    ]
    for rehearsal in rehearsals:
        rehearsal.score()
    with ThreadPoolExecutor(len(rehearsals)) as pool:
        list(pool.map(Rehearsal.submit, [] if arguments.accuracy_only else rehearsals))


if __name__ == "__main__":
    main()
