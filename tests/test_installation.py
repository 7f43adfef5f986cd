"""A plain `pip install`, used from outside the checkout."""

import subprocess
import sys

from support import ROOT, Axs

DEMO = "loadgen_output,task=mixtral,framework=torch,profile=demo,total_sample_count=3"


def test_a_light_install_builds_its_own_environment_and_runs_the_demo(tmp_path):
    home = tmp_path.resolve()
    subprocess.run([sys.executable, "-m", "venv", home / "venv"], check=True)
    subprocess.run([home / "venv/bin/pip", "install", "--quiet", ROOT], check=True)
    (site,) = (home / "venv/lib").glob("python*/site-packages")
    assert not {"torch", "programs", "recipes", "ufun.py"} & {path.name for path in site.iterdir()}

    axs = Axs(home, [home / "venv/bin/axs"])
    default = axs("work_collection", ",", "get_path", env={"HOME": home, "AXS_WORK_COLLECTION": ""})
    assert default == str(home / "work_collection")
    assert axs.get(DEMO, "accuracy_dict", timeout=800)["gen_num"] == 3
    assert axs.states("python_env") == ["complete"]
