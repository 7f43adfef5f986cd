"""Black-box cases of the language. The fixture says where their expected results come from."""

import json

import pytest
from support import FIXTURES, Axs, write

CASES = json.loads((FIXTURES / "language_cases.json").read_text())["cases"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['area']}/{case['name']}")
def test_case(case, tmp_path):
    home = tmp_path.resolve()
    for name, content in case["files"].items():
        write(home / name, content)
    axs = Axs(home, work="work_collection").with_warm_index()
    for step in case["steps"]:
        done = axs.run(*step["argv"], status=step["status"], env={"HOME": home})
        assert step["stdout"] in (None, done.stdout), step["argv"]
        assert "Traceback" not in done.stderr
