"""MLCommons' own programs, where $AXS_TEST_INFERENCE and $AXS_TEST_MXEVAL name their checkouts."""

import json
import shutil

import pytest
from support import NLTK_DATA, Axs, outside_checkout


@pytest.fixture(scope="module")
def axs(tmp_path_factory):
    """One collection, since the reference's environment takes minutes to build."""
    return Axs(tmp_path_factory.mktemp("reference").resolve())


def responses(axs, query):
    path = axs(
        "byquery", query, ",", "get", "score", ",", "get_path", "responses.jsonl", timeout=900
    )
    with open(path) as lines:
        return [json.loads(line)["response"] for line in lines]


@pytest.mark.parametrize("scenario", ["Offline", "Server"])
@pytest.mark.parametrize("task", ["mixtral", "llama2"])
def test_both_systems_give_the_same_text(axs, task, scenario):
    checkout = outside_checkout("AXS_TEST_INFERENCE")
    base = f"loadgen_output,task={task},profile=demo,total_sample_count=6,max_new_tokens=32"
    reference = f"{base},loadgen_scenario={scenario},framework=reference,inference_path={checkout}"
    theirs, ours = responses(axs, reference), responses(axs, f"{base},framework=torch")
    assert axs.get(reference, "log_dtype") == ("int64" if scenario == "Offline" else "int32")
    if (task, scenario) == ("llama2", "Server"):  # There, the reference drops each first token.
        pairs = zip(theirs, ours, strict=True)
        assert all(0 < len(text) < len(mine) and mine.endswith(text) for text, mine in pairs)
    else:  # With this tokenizer, the reference does not stop at a code fence.
        assert ["".join(text.partition("\n```\n")[:2]) for text in theirs] == ours


def test_a_performance_run_issues_what_was_asked(axs):
    query = (
        "loadgen_output,task=mixtral,profile=demo,framework=reference,max_new_tokens=4,"
        f"loadgen_mode=PerformanceOnly,loadgen_query_count=5,inference_path={outside_checkout('AXS_TEST_INFERENCE')}"
    )
    verdict = axs.get(query, "performance_dict", timeout=900)
    assert (verdict["sample_count"], verdict["validity"]) == (5, "VALID")


def test_a_dying_worker_fails_the_run_with_its_traceback(axs):
    folder = "language/mixtral-8x7b"
    copy = shutil.copytree(
        outside_checkout("AXS_TEST_INFERENCE") / folder, axs.home / "broken" / folder
    )
    with (copy / "dataset.py").open("a") as source:
        source.write("\nDataset.postProcess = lambda *args, **options: 1 / 0\n")
    query = "loadgen_output,task=mixtral,profile=demo,framework=reference,max_new_tokens=2"
    assert "ZeroDivisionError" in axs.fails(
        "byquery", f"{query},inference_path=broken", timeout=900
    )


@pytest.mark.parametrize("task", ["mixtral", "llama2"])
def test_both_scorers_agree(axs, task):
    checkouts = [
        f"--inference_path={outside_checkout('AXS_TEST_INFERENCE')}",
        f"--mxeval_path={outside_checkout('AXS_TEST_MXEVAL')}",
    ]
    env = {"NLTK_DATA": NLTK_DATA}
    run = f"loadgen_output,task={task},framework=torch,profile=demo"
    run += ",total_sample_count=6,max_new_tokens=32"
    ours = axs.get(run, "accuracy_dict", env=env)
    official = ["byquery", f"{run},scorer=reference", ",", "get"]
    assert axs(*official, "accuracy_dict", *checkouts, env=env) == ours
    assert "score_with_reference" in axs(*official, "score", *checkouts, ",", "get_name", env=env)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("task=gptj", "only the tasks that name a reference_program"),
        ("task=mixtral,dtype=bfloat16", "ignores dtype"),
        ("task=llama2,loadgen_server_coalesce_queries+", "would hang"),
        ("task=llama2,inference_path=.", "must be a checkout of mlcommons/inference"),
    ],
)
def test_what_the_reference_would_get_wrong_is_refused(axs, settings, complaint):
    query = f"loadgen_output,framework=reference,{settings}"
    assert complaint in axs.fails("byquery", query, status=2, env={"AXS_OFFLINE": 1})
