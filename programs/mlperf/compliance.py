"""The settings of MLPerf's compliance tests, which LoadGen reads from an audit file."""

from __future__ import annotations

AUDIT_FILE = "audit.config"
TEST06_SAMPLES = 100
_TEST09_SAMPLES_LOGGED = 10_000
_LOGGING_SEED = 720381539243781796


def samples_of(test: str, rows: int) -> int:
    return TEST06_SAMPLES if test == "TEST06" else rows


def audit_file(test: str, samples: int) -> str:
    logged = max(samples, _TEST09_SAMPLES_LOGGED) if test == "TEST09" else samples
    settings = {
        "mode": 2,
        "accuracy_log_rng_seed": _LOGGING_SEED,
        "accuracy_log_sampling_target": logged,
        "min_query_count": samples,
        "min_duration": 0,
        **({} if test == "TEST06" else {"performance_issue_unique": 1}),
        "sample_concatenate_permutation": 0,
    }
    return "".join(f"*.*.{key} = {value}\n" for key, value in settings.items())
