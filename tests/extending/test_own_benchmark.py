"""A task, a metric, a system and a round that are all the user's, and import nothing of ours."""

import json
import shutil

from own_work import ROWS, RUN
from support import Axs, json_lines, mentions

STATED = "framework=x:starting_weights_filename=x:weight_data_types=x:weight_transformations=x"


def runs(axs):
    return len(axs("list", "loadgen_output"))


def test_a_users_metric_is_scored_judged_locked_compared_and_reported(axs, own):
    first = axs.run("--json", "byquery", RUN, ",", "slice", "accuracy_dict", "accuracy_verdict")
    scores, verdict = json.loads(first.stdout).values()
    assert list(scores.items())[:3] == [("exact_match", 75), ("brevity", 75), ("gen_num", 4)]
    assert (verdict["passed"], verdict["metrics"]["brevity"]["minimum"]) == (True, 70)
    assert "warning" not in first.stderr
    log = axs.path(RUN, "mlperf_log_detail.txt").read_text()
    assert '"effective_schedule_rng_seed", "value": 33' in log

    axs("byquery", RUN, ",", "lock", "run.lock.json")
    lock = json.loads((axs.home / "run.lock.json").read_text())
    assert (lock["figures"]["brevity"]["value"], lock["parameters"]["mlperf_round"]) == (
        75,
        "autumn",
    )
    assert axs("reproduce", "run.lock.json")["reproduced"]
    axs.name(f"{RUN},skip=1")
    differences = {d["name"]: d["second"] for d in axs("diff", RUN, f"{RUN},skip=1")["differences"]}
    assert (differences["skip"], differences["exact_match"]) == (1, 0)
    axs("report", "loadgen_output", "runs.csv")
    assert "brevity" in (axs.home / "runs.csv").read_text()

    own.edit("support/metrics.py", "<= 2", "<= 1")
    assert axs("--strict", "byquery", RUN, ",", "dig", "accuracy_dict.brevity") == 0
    assert axs.get(RUN, "accuracy_verdict")["reasons"] == ["brevity is 0, below 70"]
    assert runs(axs) == 2
    axs("byquery", RUN, ",", "lock", "edited.lock.json")
    assert json.loads((axs.home / "edited.lock.json").read_text())["recipes"] != lock["recipes"]


def test_a_search_and_a_rehearsal(axs, own):
    query = "peak_qps,task=support,framework=echo,skip=1,start_qps=2000,max_trials=2"
    assert [trial["qps"] for trial in axs.get(query, "trials")] == [2000, 4000]
    assert axs("byname", axs.get(query, "run_name"), ",", "get", "skip") == 1

    query = "submission,task=support,framework=echo,division=closed,submitter=Acme,sut_name=box"
    assert "must state starting_weights_filename" in axs.fails("plan", query, status=2)
    tree = axs.path(f"{query},rehearsal+,fields:={STATED}")
    for scenario in ("Offline", "Server"):
        results = tree / "closed/Acme/results/box/support-qa" / scenario
        assert "'brevity': 75.0" in (results / "accuracy/accuracy.txt").read_text()
        assert (results / "TEST06/verify_accuracy.txt").is_file()
    assert axs("stale") == []


def test_only_what_a_run_was_made_from_makes_it_stale(axs, own):
    def reasons():
        return [row["reason"] for row in axs("stale", "loadgen_output")]

    axs.name(RUN)
    own.write("other/entry.yaml", "tags: [task]\ntask_name: other\n")
    own.edit("autumn/entry.yaml", "support-qa", "support-qa, other: other")
    own.edit("support/entry.yaml", "brevity: 70", "brevity: 80")
    own.add("support/entry.yaml", "summary: Ours.\nscenarios: {Offline: , Server: {ttft_ms: 5}}")
    own.add("echo/entry.yaml", "  unused: {default: null, help: New.}")
    own.add("echo/system.py", "# A comment.")
    assert reasons() == []

    for name, old, new, reason in [
        ("support/entry.yaml", "tokens: 24", "tokens: 9", "task support"),
        ("support/entry.yaml", "task_name: support", "task_name: x", "support is no longer here"),
        ("support/rows.jsonl", "never", "ever", "rows.jsonl, has changed"),
        ("autumn/entry.yaml", "qsl: 11", "qsl: 12", "its mlperf_round autumn has changed"),
        ("echo/system.py", "< 0", "< -1", "framework echo"),
        ("echo/entry.yaml", "default: 0", "default: 1", "default of skip"),
    ]:
        own.edit(name, old, new)
        assert reason in reasons()[0]
        own.edit(name, new, old)
    assert reasons() == []

    own.write("support/rows.jsonl", json_lines(ROWS[:2]))
    axs("update", RUN)
    assert axs.get(RUN, "accuracy_dict")["exact_match"] == 100


def test_a_new_default_round_leaves_an_old_result_as_it_was(axs, own):
    name = axs.name(RUN)
    own.write(
        "next/entry.yaml",
        "{tags: [mlperf_round], round_name: v7.0, seeds: [1, 2, 3], benchmarks: [support]}",
    )
    done = axs.run("--strict", "byquery", RUN, ",", "get", "mlperf_round")
    assert done.stdout == "autumn\n"
    assert mentions(done.stderr, "mlperf_round=autumn", "v7.0")
    assert axs.name(f"{RUN},mlperf_round=autumn") == name
    assert axs.probe(f"{RUN},mlperf_round=v7.0") is None

    query = "peak_qps,task=support,framework=echo,loadgen_scenario=Offline"
    axs.name(f"{RUN},loadgen_mode=PerformanceOnly", "--fresh+")
    own.edit("next/entry.yaml", "v7.0", "v7.1")
    assert axs("byname", axs.get(query, "run_name"), ",", "get", "mlperf_round") == "v7.1"


def test_code_outside_the_folder_counts_and_a_broken_metric_costs_no_run(axs, own):
    own.write("common.py", "import helper\ndef size(rows, responses): return helper.SIZE")
    own.write("helper.py", "SIZE = float('nan')")
    own.edit(
        "support/entry.yaml", '"metrics.py:brevity"', '"metrics.py:brevity", "../common.py:size"'
    )
    assert "gave nan for size" in axs.fails("byquery", RUN, ",", "get", "accuracy_dict")

    own.write("helper.py", "SIZE = 3")
    assert "helper.py" in axs.fails("byquery", RUN, ",", "dig", "accuracy_dict.size")
    own.add("support/entry.yaml", "sources: [../helper.py]")
    assert axs.get(RUN, "accuracy_dict")["size"] == 3
    own.edit("common.py", "helper.SIZE", "2 * helper.SIZE")
    assert axs.get(RUN, "accuracy_dict")["size"] == 6
    own.write("helper.py", "SIZE = 4")
    assert (axs.get(RUN, "accuracy_dict")["size"], runs(axs)) == (8, 1)


def test_a_run_opens_where_its_task_and_system_are_not(axs, own):
    scores = axs.get(RUN, "accuracy_dict")
    axs("export", RUN, "run.tar")
    other = Axs(axs.home)
    other.env["AXS_WORK_COLLECTION"] = str(axs.home / "theirs")
    other("import", "run.tar")
    assert other.get(RUN, "accuracy_dict") == scores

    shutil.copytree(own.folder, axs.home / "clone")
    shutil.rmtree(own.folder)
    other("attach", "clone")
    assert other("--strict", "byquery", RUN, ",", "get", "accuracy_dict") == scores


def test_they_are_listed_and_completed_but_are_no_results(axs, own):
    kinds = {(row["kind"], row["name"]) for row in axs("recipes")}
    assert {("task", "support"), ("task", "chat"), ("system", "echo"), ("system", "torch")} <= kinds
    assert "skip: int (default 0)" in axs.run("recipes", "echo").stdout
    for typed, word in [("task=su", "task=support"), ("framework=echo,sk", "framework=echo,skip=")]:
        line = f"byquery loadgen_output,{typed}"
        assert axs.run("--complete", line).stdout.split() == [f"loadgen_output,{word}"]
    assert axs("list", "framework=torch") == []


def test_no_old_or_partial_score_passes_for_the_tasks_own(axs, own):
    verdict = axs.get(f"{RUN},total_sample_count=1", "accuracy_verdict")
    assert (verdict["passed"], verdict["reasons"]) == (
        None,
        ["the targets are for 4 samples, not 1"],
    )
    for old, new, complaint in [
        ("brevity: 70", "brevity: 70%", "line 8: targets.brevity is '70%'"),
        ("max_new_tokens", "targets", "targets is given twice"),
    ]:
        own.edit("support/entry.yaml", old, new)
        asking = ("byquery", f"{RUN},total_sample_count=1", ",", "get", "accuracy_verdict")
        with axs.start(*asking) as child:
            answer, said = child.communicate()
        assert child.returncode and not answer and complaint in said
