"""Black-box cases whose expected output is that of KRAI's axs."""

import json
import subprocess

import pytest
from support import Axs, outside_data, write

AREAS = (
    *("cli", "values", "pipeline", "builtins", "nested", "scope", "cache", "code"),
    *("storage", "collection", "query", "rules", "shell", "python_script"),
    *("entry_creator", "fetch", "experiment"),
)


def failure_of(case, home):
    for name, content in case["files"].items():
        write(home / name, content)
    axs = Axs(home)
    env = {"HOME": home, "AXS_WORK_COLLECTION": home / "work_collection"}
    home.mkdir(exist_ok=True)
    for step in case["steps"]:
        with axs.start(*step["argv"], env=env, stderr=subprocess.DEVNULL) as child:
            printed = child.communicate(timeout=60)[0]
        if step["stdout"] not in (None, printed):
            return f"{case['name']}: {step['argv']} printed {printed!r}, not {step['stdout']!r}"
    return None


@pytest.mark.parametrize("area", AREAS)
def test_cases(area, tmp_path):
    cases = json.loads(outside_data("axs-language/cases.json").read_text())
    chosen = [c for c in cases if c["area"] == area]
    assert chosen
    failures = [failure_of(case, tmp_path.resolve() / case["name"]) for case in chosen]
    assert not any(failures), "\n".join(filter(None, failures))
