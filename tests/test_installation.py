"""A built wheel, installed in an empty environment and used from outside the checkout."""

import subprocess
import sys

import pytest
from support import DEMO_ROWS, ROOT, Axs

DEMO = "loadgen_output,task=mixtral,framework=torch,profile=demo,total_sample_count=3"


@pytest.fixture
def program(tmp_path):
    folder = tmp_path.resolve()
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    (wheel,) = folder.glob("axs-*.whl")
    # Installing a second pip, and compiling every dependency, would take most of the test's time.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    install = [*pip, "--python", folder / "venv/bin/python", "install", "--no-compile", wheel]
    subprocess.run(install, check=True)
    return folder / "venv/bin/axs"


@pytest.mark.timeout(1200)
def test_a_light_install_builds_its_own_environment_and_runs_the_demo(tmp_path, program):
    (site,) = program.parents[1].glob("lib/python*/site-packages")
    assert not {"torch", "programs", "recipes", "ufun.py"} & {path.name for path in site.iterdir()}
    axs = Axs(tmp_path.resolve(), [program])
    del axs.env["PYTHONPATH"]
    env = {"HOME": axs.home, "AXS_WORK_COLLECTION": ""}
    assert axs("work_collection", ",", "get_path", env=env) == str(axs.home / "work_collection")
    assert axs("plan", DEMO)["needs"]["python"]["recipe"] == "python_env"

    # pip reads "0" as --no-compile, which halves the time.
    scores = axs.get(DEMO, "accuracy_dict", env={"PIP_NO_COMPILE": "0"}, timeout=1000)
    assert scores["gen_num"] == 3 and scores["rouge1"] > 0
    assert axs.states("python_env") == ["complete"]

    assert axs("sweep", f"downloaded,url={DEMO_ROWS.as_uri()}")["made"] == 1
    axs("report", "downloaded", "page.html")
    assert "<script>" in (axs.home / "page.html").read_text()
