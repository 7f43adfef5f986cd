"""A pytest plugin that fails a test which skips for an unexpected reason. `.ci/run` loads it.

Without it, a missing compiler or browser would turn its tests off and leave the run green.
"""

import platform
import shutil

import pytest

# What `.ci/run` cannot install. A skip is expected if its reason contains one of these.
REASONS = [
    # Hardware
    "there is no GPU",
    "there are no two GPUs",
    "there is no gcc, or the processor lacks",
    # The user's rights, and how the host is set up
    "it takes root",
    "this sandbox does not work here",
    "containers cannot run here",
    "this user cannot mount a file system",
    "this host's name does not resolve to 127.0.0.1",
    "punkt is installed system-wide",
    # Other people's data and code, which are not in the repository
    "is not under $AXS_TEST_DATA",
    "does not name a checkout",
]
if not (shutil.which("micromamba") and platform.machine() == "x86_64"):
    REASONS += ["llama-server is not installed", "actionlint is not installed"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_unexpected((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_unexpected((yield))


def _failed_if_unexpected(report):
    if report.skipped and isinstance(report.longrepr, tuple):
        reason = report.longrepr[2]
        if not any(expected in reason for expected in REASONS):
            report.outcome = "failed"
            report.longrepr = f"{reason}\nThis reason is not listed in tests/expected_skips.py."
    return report
