"""Against KRAI's own code, where $AXS_TEST_KRAI_AXS and $AXS_TEST_AXS2MLPERF name checkouts."""

import json
import re
import sys

import pytest
from krai import PYTHON, add_package, attach_axs2mlperf, pair
from support import Axs, write

RECORDER = "import json, sys; json.dump(sys.argv, open('argv.json', 'w'))"
PACKAGES = {
    **dict.fromkeys(["mlperf_loadgen", "protobuf", "datasets", "pint"]),
    "numpy": "1.24.1",
    "pybind11": "2.10.4",
    "pandas": "2.2.2",
    "transformers": "4.41.2",
    "nltk": "3.8.1",
    "evaluate": "0.4.0",
    "absl-py": "1.4.0",
    "rouge-score": "0.1.2",
    "sentencepiece": "0.1.99",
    "accelerate": "0.21.0",
    "torch": "2.3.1",
    "tokenizers": "0.19.1",
}


def furnish(axs):
    """axs2mlperf, with empty packages and a reference program that only records its arguments."""
    attach_axs2mlperf(axs)
    for name, version in PACKAGES.items():
        add_package(axs, name, version, "UnitRegistry = AutoTokenizer = None")
    files = {
        "mlperf_conf_file": "mlperf.conf",
        "submission_compliance_tests_dir": "",
        "mixtral_reference_script": "main.py",
        "llama2_reference_loadgen_script": "main.py",
    }
    repository = {"tags": ["git_repo"], "repo_name": "mlperf_inference_git"}
    axs.entry("inference", repository | {"contained_files": files})
    write(axs.work / "inference/main.py", RECORDER)
    write(axs.work / "inference/mlperf.conf", "")
    tool = {"tags": ["shell_tool", "can_python"], "desired_python_version": PYTHON}
    axs.entry("python", tool | {"tool_path": sys.executable})


@pytest.mark.parametrize("task", ["moe", "llama2"])
@pytest.mark.parametrize(
    "settings",
    [
        "loadgen_mode=AccuracyOnly,loadgen_scenario=Offline,total_sample_count=15",
        "loadgen_mode=PerformanceOnly,loadgen_scenario=Server,loadgen_target_qps=0.05,loadgen_query_count=10",
    ],
    ids=["accuracy", "performance"],
)
def test_their_rules_write_the_same_conf_and_launch_the_same_command(tmp_path, task, settings):
    query = (
        f"loadgen_output,task={task},framework=torch,{settings},dataset_name=mine,"
        f"model_path=/my model,dataset_path=/my.pkl,desired_python_version==={PYTHON}"
    )
    outcomes = []
    for side in range(2):
        tools = pair(tmp_path.resolve() / str(side))
        furnish(tools[0])
        tools[side].run("byquery", query)
        (run,) = tools[0].work.glob("generated_by_*")
        data = json.loads((run / "data_axs.json").read_text())
        kept = {k: v for k, v in data.items() if "timestamp" not in k and k != "__completed"}
        for noise in ("param_name", "default_value", "_replay", "__cumulative_param_names"):
            kept.pop(noise, None)
        text = json.dumps([(run / "user.conf").read_text(), (run / "argv.json").read_text(), kept])
        outcomes.append(
            json.loads(text.replace(str(run), "RUN").replace(str(tools[0].work), "WORK"))
        )
        assert (
            tools[1 - side].run("byquery", query, "---").stdout
            == f"['^', 'byname', '{run.name}']\n"
        )
    assert "target_qps" in outcomes[0][0] or "--accuracy" in outcomes[0][1]
    assert outcomes[0] == outcomes[1]


def test_every_entry_of_axs2mlperf_loads(tmp_path):
    ours, _ = pair(tmp_path.resolve())
    furnish(ours)
    check = """
import sys
from axs_core.api import Axs
from axs_core.resolve.rules import rules_of
collection = Axs().byname("axs2mlperf")
entries = collection.all_byquery("")
for entry in entries:
    list(entry.lineage()), rules_of(entry)
print(len(entries))
"""
    done = Axs(ours.home, [sys.executable, "-c", check]).run(env={"AXS_OFFLINE": 1})
    assert int(done.stdout) > 70
    assert "skipping" not in done.stderr


def test_loadgen_stays_the_published_wheel_with_axs2mlperf_attached(tmp_path):
    ours, _ = pair(tmp_path.resolve())
    furnish(ours)
    ours("byname", "mlperf_loadgen", ",", "remove")
    query = f"python_package,package_name=mlperf_loadgen,desired_python_version==={PYTHON}"
    assert ours("plan", query)["recipe"] == "pip"


def test_each_opens_what_the_other_stored(tmp_path):
    ours, theirs = pair(tmp_path.resolve())
    theirs.run(
        "work_collection",
        ",",
        "attached_entry",
        "memo",
        ",",
        "plant",
        "tags",
        "--,=note",
        "n",
        "1",
        ",",
        "save",
    )
    before = {path: path.is_file() and path.read_bytes() for path in ours.work.rglob("*")}
    assert ours.get("note", "n") == 1
    assert [row["name"] for row in ours("list")] == ["memo"]
    assert {path: path.is_file() and path.read_bytes() for path in ours.work.rglob("*")} == before

    yaml = "provides: job\nparents: [loadgen_run]\nparameters: {p: {type: path}}"
    ours.recipe("job", yaml, 'result["figure"] = 4.5')
    made = ours.path(f"job,p={ours.work}/memo")
    assert theirs.run("byquery", "job", ",", "get", "figure").stdout == "4.5\n"
    assert theirs.run("byquery", "job", ",", "get_path").stdout == f"{made}\n"
    assert re.search(r"/memo\n", theirs.run("byquery", "job", ",", "get", "p").stdout)
