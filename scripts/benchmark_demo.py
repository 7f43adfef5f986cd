"""Measures the demo's time and peak memory, then compares a cached query with Python startup.

    python scripts/benchmark_demo.py

Run it with the mlperf extra installed, on an otherwise idle machine.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time

DEMO = "loadgen_output,task=mixtral,framework=torch,profile=demo"
REPEATS = 21


def measure(command: list[str]) -> tuple[float, float]:
    """Return the elapsed seconds, and the peak resident memory of the largest process in MB."""
    started = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            errors.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{errors.read().decode()}")
    return seconds, usage.ru_maxrss * 1024 / 1e6


def median_seconds(command: list[str]) -> float:
    return statistics.median(measure(command)[0] for _ in range(REPEATS))


def main() -> None:
    axs = os.path.join(os.path.dirname(sys.executable), "axs")
    command = [axs, "byquery", DEMO, ",", "get", "accuracy_dict"]
    with tempfile.TemporaryDirectory() as collection:
        os.environ["AXS_WORK_COLLECTION"] = collection
        # Run one row first, so that the model's download is not timed.
        measure([axs, "byquery", f"{DEMO},total_sample_count=1,max_new_tokens=2"])
        seconds, megabytes = measure(command)
        cached, bare = median_seconds(command), median_seconds([sys.executable, "-c", "pass"])
    print(f"run and score  {seconds:6.1f} s   {megabytes:.0f} MB")
    print(f"asked again    {cached * 1000:6.1f} ms  {cached / bare:.1f} bare Python starts")


if __name__ == "__main__":
    main()
