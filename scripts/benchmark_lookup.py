"""Measures the time to find, miss and make a result as a collection grows.

    python scripts/benchmark_lookup.py [--sizes 100 10000 100000] [--other PATH/TO/ANOTHER/axs]

Each axs under test gets its own copy of a collection in the format of KRAI's axs. The entries look
like finished runs, but their values are made up. Run this on an otherwise idle machine.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TASKS = ("moe", "llama2", "llama3_1")
MAKER_CODE = "def make(n, __record_entry__):\n    return __record_entry__.save(f'made_{n}')\n"
SECONDS_FOR_EACH_FIGURE = 3
MODEL_FILES = 200
RUN_RECIPE = """
provides: run
parameters: {model_path: {type: path}}
needs: {dataset: "demo_dataset,tasks:llama2"}
run: [sh, -c, 'echo {\\"score\\": 1} > result.json']
"""

# A child's peak memory starts from its parent's, so a small process does the measuring.
_PEAK_MEMORY = (
    "import os, sys; pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ);"
    "print(os.wait4(pid, 0)[2].ru_maxrss * 1024 / 1e6)"
)


def write_entry(folder: Path, data: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "data_axs.json").write_text(json.dumps(data, indent=4))


def make_collection(root: Path, size: int) -> str:
    """Returns a query that only the last run matches."""
    listed: dict[str, Any] = {
        "core_collection": ["^", "execute", [[["core_collection"], ["get_path"]]]],
        "maker": "maker",
    }
    write_entry(root / "maker", {"_producer_rules": [[["made"], [["make"]]]]})
    (root / "maker/code_axs.py").write_text(MAKER_CODE)
    for number in range(1, size + 1):
        asked = {
            "task": TASKS[number % 3],
            "framework": "torch",
            "loadgen_scenario": "Server" if number % 2 else "Offline",
            "loadgen_mode": "AccuracyOnly" if number % 5 else "PerformanceOnly",
            "sut_name": f"node{number % 7}",
            "run_number": number,
        }
        query = ",".join(["loadgen_output", *(f"{key}={value}" for key, value in asked.items())])
        recorded = {f"setting_{i}": f"value {number % (i + 2)}" for i in range(18)}
        name = listed[f"run_{number:032x}"] = f"run_{number:032x}"
        stamp = {"__query": query, "__completed": "2025.01.01_12h00m00s"}
        write_entry(root / name, {"tags": ["loadgen_output"], **asked, **recorded, **stamp})
    parents = [["^", "core_collection"]]
    write_entry(
        root, {"_parent_entries": parents, "tags": ["collection"], "contained_entries": listed}
    )
    return query


def seconds_for(command: list[str], expected: str) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.stdout.strip() != expected:
        sys.exit(f"{' '.join(command)} printed {done.stdout!r}, not {expected}:\n{done.stderr}")
    return seconds


def median_of(cases: Iterator[tuple[list[str], str]]) -> tuple[float, float]:
    """Return the median seconds of the cases, and of bare Python starts run between them."""
    times: list[float] = []
    bare: list[float] = []
    while len(times) < 3 or (sum(times) < SECONDS_FOR_EACH_FIGURE and len(times) < 51):
        times.append(seconds_for(*next(cases)))
        bare.append(seconds_for([sys.executable, "-c", "pass"], ""))
    return statistics.median(times), statistics.median(bare)


def measure(axs: str, size: int) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        query = make_collection(Path(scratch, "work"), size)
        os.environ |= {
            "AXS_WORK_COLLECTION": f"{scratch}/work",
            "AXS_CACHE_DIR": f"{scratch}/cache",
        }
        os.sync()
        hit = [axs, "byquery", query, ",", "get", "run_number"]
        first = seconds_for(hit, str(size))
        lookup, bare = median_of((hit, str(size)) for _ in range(99))
        peak = subprocess.check_output(
            [sys.executable, "-Sc", _PEAK_MEMORY, *hit], stderr=subprocess.DEVNULL
        )
        miss, _ = median_of(([axs, "byquery", "absent,n=1"], "None") for _ in range(99))
        make, _ = median_of(
            ([axs, "byquery", f"made,n={n}", ",", "get", "n"], str(n)) for n in range(99)
        )
    milliseconds = [f"{seconds * 1000:.0f}" for seconds in (first, lookup, miss, make)]
    return [*milliseconds, f"{lookup / bare:.1f}", f"{float(peak.split()[-1]):.0f}"]


def measure_run(axs: str) -> str:
    """Time the lookup of a result that has a 200-file input folder and one dependency."""
    with tempfile.TemporaryDirectory() as scratch:
        work, model = Path(scratch, "work"), Path(scratch, "model")
        os.environ |= {"AXS_WORK_COLLECTION": str(work), "AXS_CACHE_DIR": f"{scratch}/cache"}
        for folder in (model, work / "run"):
            folder.mkdir(parents=True)
        for number in range(MODEL_FILES):
            (model / f"shard-{number:05}").write_text(str(number))
        (work / "run/recipe.yaml").write_text(RUN_RECIPE)
        hit = [axs, "--quiet", "byquery", f"run,model_path={model}", ",", "get", "score"]
        seconds_for(hit, "1")
        lookup, bare = median_of((hit, "1") for _ in range(99))
    return f"{lookup * 1000:.0f} ms, or {lookup / bare:.1f} bare starts"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000, 100_000])
    parser.add_argument("--other", help="another axs to measure beside this one")
    arguments = parser.parse_args()
    contenders = {"this": os.path.join(os.path.dirname(sys.executable), "axs")}
    contenders |= {"other": os.path.abspath(arguments.other)} if arguments.other else {}

    headings = [
        "entries",
        "axs",
        "first ms",
        "lookup ms",
        "miss ms",
        "make ms",
        "bare starts",
        "MB",
    ]
    print(*(heading.rjust(11) for heading in headings))
    for size in arguments.sizes:
        for name, axs in contenders.items():
            print(*(cell.rjust(11) for cell in [str(size), name, *measure(axs, size)]), flush=True)
    print(f"\nA result whose model has {MODEL_FILES} files: {measure_run(contenders['this'])}")


if __name__ == "__main__":
    main()
