"""A plain `pip install`, used from outside the checkout."""

import subprocess
import sys

import pytest
from support import DEMO_ROWS, ROOT, Axs

DEMO = "loadgen_output,task=mixtral,framework=torch,profile=demo,total_sample_count=3"


@pytest.fixture
def axs(tmp_path):
    home = tmp_path.resolve()
    # Installing a second pip, and compiling every dependency, would take most of the test's time.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / "venv"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", home / "venv/bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", ROOT], check=True)
    return Axs(home, [home / "venv/bin/axs"])


def test_a_light_install_has_its_recipes_and_programs(axs):
    (site,) = (axs.home / "venv/lib").glob("python*/site-packages")
    assert not {"torch", "programs", "recipes", "ufun.py"} & {path.name for path in site.iterdir()}
    env = {"HOME": axs.home, "AXS_WORK_COLLECTION": ""}
    assert axs("work_collection", ",", "get_path", env=env) == str(axs.home / "work_collection")
    assert axs("plan", DEMO)["needs"]["python"]["recipe"] == "python_env"

    assert axs("sweep", f"downloaded,url={DEMO_ROWS.as_uri()}")["made"] == 1
    axs("report", "downloaded", "page.html")
    assert "<script>" in (axs.home / "page.html").read_text()


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_a_light_install_builds_its_own_environment_and_runs_the_demo(axs):
    assert axs.get(DEMO, "accuracy_dict", timeout=800)["gen_num"] == 3
    assert axs.states("python_env") == ["complete"]
