"""The entries that classic collections build on, with the guarantees that ours add."""

import gzip
import json
import os
import subprocess

import pytest
from krai import commit_all
from support import is_alive, wait_until, write

SHELL_AND_CREATOR = [["^", "byname", "shell"], ["^", "byname", "entry_creator"]]
RUN_THEN_STORE = [["run"], [], ["get", "stored_newborn_entry"]]


def maker(axs, template, pipeline=RUN_THEN_STORE, **data):
    rules = {"_producer_rules": [[["job"], pipeline]], "shell_cmd_with_subs": template}
    axs.entry("maker", {"_parent_entries": SHELL_AND_CREATOR} | rules | data)


def job(word):
    return "---=" + json.dumps(["job", ["word", word]])


@pytest.mark.parametrize(
    ("template", "word"),
    [
        ("echo #{word}#", "$(touch pwned)"),
        ("echo #{word}#", "a; touch pwned"),
        ("echo #{word}#", "a\ntouch pwned"),
        ("echo #{word}#", "a >pwned"),
        ('echo "#{word}#"', "`touch pwned`"),
        ('echo "#{word}#"', '"; touch "pwned'),
        ("echo '#{word}#'", "'; touch 'pwned"),
        ("sh -c 'echo #{word}#'", "a; touch pwned"),
        ('echo "#{lower}#"', "$(TOUCH PWNED)"),
    ],
)
def test_a_querys_value_is_never_run_as_shell_code(axs, template, word):
    maker(axs, template, lower=["^^", "execute", [[["get", "word"], ["lower"]]]])
    assert "the value of word holds" in axs.fails("byquery", job(word))
    assert not (axs.home / "pwned").exists()


@pytest.mark.parametrize(
    ("quote", "word"), [('"', "http://h/?a=1&b=(2); it's"), ("'", "$(date) `date`"), ("", "a b*c")]
)
def test_a_value_that_its_quotes_make_harmless_passes(axs, quote, word):
    maker(axs, f"echo {quote}#{{word}}#{quote} > out")
    axs("byquery", job(word))
    assert (axs.home / "out").read_text() == word + "\n"


def test_a_value_is_not_run_later_from_the_entry_that_stored_it(axs):
    data = {"word": "$(touch pwned)", "__query": "job,word=$(touch pwned)", "__completed": "then"}
    tool = {"_parent_entries": SHELL_AND_CREATOR[:1], "shell_cmd_with_subs": "echo #{word}#"}
    axs.entry("tool", tool | data)
    assert "the value of word holds" in axs.fails("byname", "tool", ",", "run")


@pytest.mark.parametrize(
    "data",
    [
        {},
        {"pipeline": [["run"]], "return_this_entry": ["^^", "get", "stored_newborn_entry"]},
        {"pipeline": [["run"]], "return_saved_record_entry": True},
        {"pipeline": [["run"]], "get_and_return_on_success": "stored_newborn_entry"},
        {"capture_output": True},
    ],
    ids=["dropped", "this entry", "record", "on success", "captured"],
)
def test_a_failed_command_is_never_cached(axs, data):
    maker(axs, "test -e ready || exit 3", **data)
    assert "failed with exit status 3" in axs.fails("byquery", "job")
    assert axs.probe("job") is None
    (axs.home / "ready").touch()
    assert axs.name("job") == axs.name("job")


def test_a_status_that_the_rule_deals_with_is_no_failure(axs):
    tested = [["run"], 0, ["case", [3, "expected"]], [], ["get", "stored_newborn_entry"]]
    maker(axs, "exit 3", tested)
    assert axs.name("job")


def test_a_retry_that_succeeds_is_no_failure(axs):
    maker(axs, "test -e ready || { touch ready; exit 1; }", n_attempts=2)
    assert axs.name("job")


def test_an_orphaned_command_keeps_its_replacement_waiting(axs):
    maker(axs, "echo $$ >> sh.starts; for i in $(seq 600); do test -e go && break; sleep 0.1; done")
    with axs.start("byquery", "job", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as first:
        (orphan,) = wait_until(lambda: axs.starts("sh"))
        first.kill()
    with axs.start("byquery", "job") as second:
        assert "waiting for" in second.stderr.readline()
        assert is_alive(orphan) and axs.starts("sh") == [orphan]
        (axs.home / "go").touch()
        second.communicate(timeout=30)
    assert second.returncode == 0


def test_a_token_in_a_query_is_not_shown(axs):
    maker(axs, "true --token=#{hf_token}#")
    assert "hunter2" not in axs.run("byquery", "job,hf_token=hunter2").stderr


def test_a_classic_download_uses_our_downloader(axs, server):
    server.files["/a.txt"] = b"alpha"
    server.faults["/a.txt"] = [("cut", 2)]
    path = axs.path(f"downloaded,words,url={server.url}/a.txt")
    assert (path, path.read_text()) == (axs.work / "downloaded_a.txt/a.txt", "alpha")
    assert "HTTP 404" in axs.fails("byquery", f"downloaded,words,url={server.url}/b.txt")
    assert not (axs.work / "downloaded_b.txt").exists()


@pytest.mark.parametrize(
    "words",
    [
        [".downloader.download", "--url=file://{home}/a.txt", "--md5=" + "a" * 32],
        [".downloader.download", "file://{home}/absent", "b.txt"],
        [".extractor.extract", "--archive_path=a.txt"],
        [".pip.install", "--package_name=absent"],
        [".tool_detector.detect", "absent"],
        [".git.git", "status", "--repo_path=absent"],
    ],
)
def test_an_action_that_fails_exits_with_1_and_leaves_no_entry(axs, words):
    write(axs.home / "a.txt", "alpha")
    axs.run(*(word.format(home=axs.home) for word in words), env={"AXS_OFFLINE": 1}, status=1)
    assert all(p.parent.name.endswith("_tool") for p in axs.work.glob("*/data_axs.json"))


def test_a_rule_whose_download_fails_gives_way_to_the_next(axs):
    source, steps = write(axs.home / "a.txt", "alpha"), [[".downloader.download"]]
    rules = [[["words"], steps, {"url": url}] for url in ("file:///absent", source.as_uri())]
    axs.entry("sources", {"_producer_rules": rules})
    done = axs.run("byquery", "words", ",", "get", "url")
    assert done.stdout.strip() == source.as_uri() and "file:///absent" in done.stderr


def test_reload_sees_what_a_command_wrote(axs):
    axs.entry("memo", {"text": "old"})
    edit = ["run", f"sed -i s/old/newer/ {axs.work}/memo/data_axs.json"]
    steps = [["get", "text"], [], ["get_kernel"], ["byname", "shell"], edit, [], ["reload"]]
    assert axs(".memo.execute", "---=" + json.dumps([*steps, ["get", "text"]])) == "newer"


def test_loadgen_is_the_published_wheel_and_a_script_can_import_it(axs):
    package = ["^^", "python_sync_pip_package", "python_package,package_name=mlperf_loadgen"]
    script = {"_parent_entries": [["^", "byname", "python_script"]], "rel_script_path": "main.py"}
    axs.entry("script", script | {"python_deps": [package]})
    write(axs.work / "script/main.py", "import mlperf_loadgen as m; print(m.__file__)")
    printed = axs("byname", "script", ",", "run", "--capture_output")
    assert printed.startswith(str(axs.path("python_package,package_name=mlperf_loadgen")))


def test_tools_and_gpus_are_detected(axs):
    assert axs.get("shell_tool,can_git", "tool_path").endswith("/git")
    assert "no entry answers" in axs.fails(
        "byquery", 'shell_tool,can_python,desired_python_version="2.1"'
    )
    write(axs.home / "bin/nvidia-smi", "#!/bin/sh\necho 'GPU 0: A'; echo 'GPU 1: B'\n").chmod(0o755)
    counts = [
        axs(".nvidia_gpu_support.get", "num_gpus", env={"PATH": p})
        for p in ("/none", axs.home / "bin")
    ]
    assert counts == ["0", "2"]


def test_a_collection_is_attached_from_git(axs):
    source = axs.home / "hub/krai/lab.git"
    write(source / "data_axs.json", {"tags": ["collection"], "contained_entries": {"memo": "memo"}})
    write(source / "memo/data_axs.json", {"text": "hello"})
    commit_all(source)
    env = {"AXS_MIRRORS": f"https://github.com={axs.home.as_uri()}/hub", "AXS_OFFLINE": 1}
    assert axs.name("git_repo,collection,repo_name=lab", env=env) == "lab"
    assert axs("byname", "memo", ",", "get", "text") == "hello"
    assert "cannot clone" in axs.fails("byquery", "git_repo,collection,repo_name=absent", env=env)
    assert sorted(n for n in os.listdir(axs.work) if n != ".locks") == ["data_axs.json", "lab"]


def test_a_failure_is_not_cached_even_in_an_entry_that_the_rule_made_by_hand(axs):
    by_hand = [["work_collection"], ["attached_entry", ["mine", {"tags": ["job"]}]], ["save"]]
    maker(axs, "exit 3", [["run"], [], ["get_kernel"], *by_hand])
    assert "exit status 3" in axs.fails("byquery", "job")
    assert axs.probe("job") is None


@pytest.mark.parametrize(
    ("conditions", "more"),
    [
        ("git_repo,repo_name=mine", ""),
        ("python_package,package_name=mine", ""),
        ("downloaded,mine", ",url=file:///absent"),
    ],
)
def test_a_collections_own_rule_beats_a_general_core_one(axs, conditions, more):
    rule = [conditions, [["get", "__record_entry__"], ["save"]], {"made_by": "mine"}]
    axs.entry("rules", {"_producer_rules": [rule]})
    assert axs.get(conditions + more, "made_by", env={"AXS_OFFLINE": 1}) == "mine"


def test_a_direct_download_keeps_its_tags_and_can_be_uncompressed(axs, server):
    server.files["/a.txt.gz"] = gzip.compress(b"alpha")
    options = [f"--url={server.url}/a.txt.gz", "--uncompress_format=gz", "--tags,=mine"]
    axs("byname", "downloader", ",", "download", *options)
    assert (axs.path("mine").name, axs.path("mine").read_text()) == ("a.txt", "alpha")
    server.files["/b.gz"] = gzip.compress(b"beta")
    assert axs.path(f"downloaded,url={server.url}/b.gz,uncompress_format=gz").read_text() == "beta"


@pytest.mark.parametrize("suffix", ["gz", "xz", "bz2"])
def test_a_download_that_cannot_be_uncompressed_leaves_no_entry(axs, server, suffix):
    server.files["/a"] = gzip.compress(b"alpha")[:-6]
    query = f"downloaded,mine,url={server.url}/a,uncompress_format={suffix}"
    assert f"cannot uncompress it as {suffix}" in axs.fails("byquery", query)
    assert not list(axs.work.glob("downloaded*"))


def test_the_inference_repository_is_pinned_and_names_its_files(axs):
    plan = axs("plan", "git_repo,repo_name=mlperf_inference_git")
    assert (plan["recipe"], plan["downloads_of_unknown_size"]) == ("git", 1)
    source = axs.home / "hub/mlcommons/inference.git"
    write(source / "loadgen/mlperf.conf", "")
    commit_all(source)
    env = {"AXS_MIRRORS": f"https://github.com={axs.home.as_uri()}/hub", "AXS_OFFLINE": 1}
    query = "git_repo,repo_name=mlperf_inference_git"
    assert "has no commit, branch or tag b66003e1" in axs.fails("byquery", query, env=env)
    path = axs("byquery", f"{query},checkout=main", ",", "get_path_of", "mlperf_conf_file", env=env)
    assert path == str(axs.work / "mlperf_inference_git_main/loadgen/mlperf.conf")
