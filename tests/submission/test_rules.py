"""What a submission says of its model, its hardware and its runs, worked out without any run."""

import json
import os
import sys

import pytest
from bundled import TASKS, run_request
from support import write

from programs.submission.closed_model import model_faults
from programs.submission.description import Description, Usage
from programs.submission.intent import Intent, SubmissionRequest
from programs.submission.public_paths import PublicPaths

WEIGHTS = ["framework=x", "starting_weights_filename=x", "weight_data_types=x"]
WEIGHTS += ["weight_transformations=x"]
NOT_YET_MADE = {"model", "performance_dataset", "test07_dataset"}


def intent_of(task="llama3_1", framework="vllm", **given):
    usual = {"division": "closed", "submitter": "Acme", "profile": "official", "fields": WEIGHTS}
    usual |= {"loadgen_scenario": ["Offline", "Server"], "loadgen_min_duration_s": None}
    unset = dict.fromkeys(SubmissionRequest.__annotations__.keys() - NOT_YET_MADE)
    return Intent(unset | run_request(task, framework, **usual | given))


@pytest.fixture
def eight_gpus(tmp_path, monkeypatch):
    script = f"#!{sys.executable}\nprint('NVIDIA H100, 81559 MiB\\n' * 8, end='')"
    write(tmp_path / "nvidia-smi", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


def test_a_full_size_rehearsal_gives_each_run_its_own_official_rows():
    def runs_of(**given):
        intent = intent_of("gpt_oss", **given)
        runs = [intent.accuracy_run("Server"), intent.performance_run("Server")]
        return runs + [intent.compliance_run(test, "Server", 1) for test in ("TEST07", "TEST09")]

    assert runs_of(rehearsal=True, full_size=True) == runs_of()
    on_one_file = runs_of(rehearsal=True, full_size=True, dataset_path="/rows.jsonl")
    assert [run["total_sample_count"] for run in on_one_file] == [4395, 6396, 990, 6396]
    assert [run["total_sample_count"] for run in runs_of(rehearsal=True)] == [30] * 4


@pytest.mark.parametrize(
    ("task", "name", "is_allowed"),
    [
        ("llama3_1", "RedHatAI/Meta-Llama-3.1-8B-Instruct-FP8", True),
        ("llama3_1", "meta-llama/Llama-3.1-70B-Instruct", False),
        ("llama2", "meta-llama/Llama-2-70b-chat-hf", True),
        ("gpt_oss", "openai/gpt-oss-20b", False),
    ],
)
def test_a_closed_model_is_judged_by_its_name_until_its_shape_is_known(task, name, is_allowed):
    assert (model_faults(intent_of(task, hf_model=name).request, TASKS[task]) == []) is is_allowed


@pytest.mark.parametrize(("layers", "faults"), [(61, 0), (28, 1)])
def test_a_closed_model_must_have_the_official_shape(tmp_path, layers, faults):
    write(tmp_path / "config.json", {"num_hidden_layers": layers, "quantization_config": {}})
    request = intent_of("deepseek_r1", hf_model="a/DeepSeek-R1-x", model={"path": str(tmp_path)})
    assert len(model_faults(request.request, TASKS["deepseek_r1"])) == faults


def test_the_description_has_the_gpus_that_the_runs_used(eight_gpus):
    description, used = Description(intent_of()), Usage(True, None, 1)
    system = description.system({}, used)
    assert (system["accelerators_per_node"], system["accelerator_model_name"]) == (1, "NVIDIA H100")
    assert description.faults(used) == []
    overstated = Description(intent_of(fields=[*WEIGHTS, "accelerators_per_node=8"]))
    assert overstated.faults(used) and not overstated.faults(Usage(True, None, 8))


def test_the_gpus_of_a_server_command_are_not_guessed(eight_gpus):
    started = {"framework": "openai", "server_command": "serve {port}"}
    (fault,) = Description(intent_of(**started)).faults(Usage())
    assert "accelerators_per_node" in fault
    stated = intent_of(**started, fields=[*WEIGHTS, "accelerators_per_node=2"])
    assert Description(stated).faults(Usage()) == []


@pytest.mark.parametrize(
    ("given", "retraining"),
    [({}, "no"), ({"model_path": "/weights"}, "N/A"), ({"framework": "openai"}, "N/A")],
)
def test_retraining_is_stated_only_of_the_tasks_own_weights(given, retraining):
    measurements = Description(intent_of(**given)).measurements(None, "tok_input")
    assert measurements["retraining"] == retraining


def test_paths_are_replaced_wherever_they_stand(tmp_path):
    spaced, first, second = (f"{tmp_path}/{name}" for name in ("my rows.csv", "a/w", "b/w"))
    write(tmp_path / "my rows.csv", "")
    command = f"{sys.executable} --config={second}"
    assert str(tmp_path) not in PublicPaths([command]).replaced_in(command)
    given = {
        "query": f'x,dataset_path="{spaced}",model_path={first}',
        "command": [f"serve --config={second} {{model}}/a/b http://host:80/v1/completions org/a/b"],
    }
    assert json.dumps(PublicPaths([spaced, first]).replaced_in(given)) == json.dumps(
        {
            "query": 'x,dataset_path="/path/to/my rows.csv",model_path=/path/to/w',
            "command": [
                "serve --config=/path/to/other/w {model}/a/b http://host:80/v1/completions org/a/b"
            ],
        }
    )
