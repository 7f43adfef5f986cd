"""Chooses the sizes and rates of the trials in a peak-rate search, and estimates their duration."""

from __future__ import annotations

import math

from programs.mlperf.performance import QUERIES_FOR_EARLY_STOPPING

FEWEST_QUERIES = QUERIES_FOR_EARLY_STOPPING["Server"]
SHORTEST_TRIAL_S = 60
# The load on a system takes about as long to build up as its responses last.
RESPONSES_IN_A_TRIAL = 5
_USUAL_TRIALS = 6  # Two or three to bracket the peak, and the rest to get within 5% of it.


def next_rate(verdicts: dict[float, bool], precision: float) -> float | None:
    """Double or halve until the peak is bracketed, then bisect. Return None when close enough."""
    low = max((qps for qps, is_valid in verdicts.items() if is_valid), default=0)
    high = min((qps for qps, is_valid in verdicts.items() if not is_valid), default=0)
    if not (low and high):
        return rounded_rate(2 * low or high / 2)
    middle = rounded_rate(math.sqrt(low * high))
    return middle if high > low * (1 + precision) and middle not in verdicts else None


def rounded_rate(qps: float) -> float:
    return float(f"{qps:.3g}")


def trial_queries(qps: float, seconds: float) -> int:
    return max(FEWEST_QUERIES, math.ceil(qps * seconds))


def full_queries(qps: float, fewest: int, seconds: float) -> int:
    """Round up to whole passes, because a run with a set duration finishes its last pass."""
    return max(math.ceil(qps * seconds / fewest), 1) * fewest


def expected_time(qps: float, trial_s: float, full: int) -> str:
    """Estimate the search time if the peak is at `qps`. Failing trials stop early, so take less."""
    short = trial_queries(qps, trial_s)
    trials = (
        f"at {qps:g} a second, about {_duration(_USUAL_TRIALS * min(short, full) / qps)} of trials"
    )
    return f"{trials}, then {_duration(full / qps)} for the full run" if full > short else trials


def _duration(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds >= 90 else f"{seconds:.0f} s"
