"""Compares the wall time of axs's scorer and MLCommons' script on the same log.

    python scripts/benchmark_scoring.py QUERY [--reference inference_path=DIR,mxeval_path=DIR]

It fails if the two disagree. Run it on an otherwise idle machine.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
import time
from typing import Any

from axs_core.api import Axs

REPEATS = 3


def measure(axs: Axs, query: str) -> tuple[Any, float]:
    scores = axs.byquery(query)["accuracy_dict"]  # Fetch the dependencies before timing.
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        axs.byquery(query, fresh=True)
        times.append(time.perf_counter() - started)
    return scores, statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("query", help="scored,task=...,accuracy_log_path=... and so on")
    parser.add_argument("--reference", default="", help="extra conditions for the official scorer")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as collection:
        axs = Axs(collection, quiet=True)
        ours, our_seconds = measure(axs, arguments.query)
        official, seconds = measure(
            axs, f"{arguments.query},scorer=reference,{arguments.reference}"
        )
    if ours != official:
        sys.exit(f"the scorers disagree:\n{ours}\n{official}")
    print(f"official {seconds:.1f} s, axs {our_seconds:.1f} s, ratio {our_seconds / seconds:.2f}")


if __name__ == "__main__":
    main()
