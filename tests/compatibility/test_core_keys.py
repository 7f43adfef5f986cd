"""Each key of a core entry is obeyed or refused by name."""

import hashlib
import json
import subprocess

import pytest
from krai import commit_all, offer_wheel, publish
from support import ROOT, installed, write

PATCH = "--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-word = 'old'\n+word = 'new'\n"
OLD, NEW = "word = 'old'\n", "word = 'new'\n"


def child_of(axs, parent, name="child", **data):
    axs.entry(name, {"_parent_entries": [["^", "byname", parent]]} | data)


@pytest.fixture
def patch(axs):
    installed("patch")
    return write(axs.home / "fix.patch", PATCH.format("lab.py"))


def test_a_failed_commands_output_is_neither_given_nor_stored(axs):
    store = [["plant", ["report", ["^^", "run", "echo 0.0; exit 3; None"]]], ["save"]]
    child_of(axs, "shell", capture_output=True, report=["^^", "execute", [store]])
    before = (axs.work / "child/data_axs.json").read_text()
    said = axs.fails(".child.get", "report")
    assert "exit status 3" in said and "\n0.0\n" in said and "parameter that has no value" in said
    assert (axs.work / "child/data_axs.json").read_text() == before
    for option in ("--capture_stderr", "--return_saved_record_entry"):
        assert "exit status 3" in axs.fails(".shell.run", "exit 3", option)
    assert (
        axs.run(".shell.run", "echo loud | tee /dev/stderr", "--suppress_stderr").stderr.count(
            "loud"
        )
        == 1
    )


def test_json_output_is_not_mixed_with_a_commands_output(axs):
    done = axs.run("--json", "--quiet", ".shell.run", "echo chatter")
    assert (done.stdout, done.stderr) == ("0\n", "chatter\n")


def test_url_prefix_submodules_and_a_patch_are_applied(axs, patch):
    publish(axs, "krai/lab", {"lab.py": "theirs"})
    part = publish(axs, "me/part", {"part.txt": "inside"})
    source = write(axs.home / "hub/me/lab.git/lab.py", OLD).parent
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", source], check=True)
    allowed = {"GIT_ALLOW_PROTOCOL": "file"}
    add = ["git", "-C", source, "submodule", "--quiet", "add", part]
    subprocess.run(add, check=True, env=axs.env | allowed)
    write(source / ".gitmodules", '[submodule "part"]\npath = part\nurl = ../part.git\n')
    commit_all(source)

    query = "git_repo,repo_name=lab,url_prefix=https://github.com/me"
    folder = axs.path(f"{query},submodules+,abs_patch_path={patch},patch=fix", env=allowed)
    assert folder.name == "lab_fix" and (folder / "lab.py").read_text() == NEW
    assert (folder / "part/part.txt").read_text() == "inside"
    values = axs("byname", "lab_fix", ",", "slice", "git_url", "current_checkout")
    assert values == {"git_url": "https://github.com/me/lab.git", "current_checkout": "main"}
    assert axs("byname", "lab_fix", ",", "pull", env=allowed) == ["^", "byname", "lab_fix"]

    assert "cannot apply" in axs.fails(
        "byquery", f"git_repo,repo_name=lab,abs_patch_path={patch},n=2"
    )
    assert "cannot clone" in axs.fails("byquery", f"{query},clone_options=--no-such")
    inner = axs.path(f"{query},move_on_up-,newborn_entry_name=outer,collection_name=box,n=3")
    assert inner == axs.work / "box/outer/cloned_lab" and (inner / "lab.py").read_text() == OLD


def test_a_clone_takes_a_folder_of_checkouts_and_any_revision(axs, patch):
    source = write(axs.home / "checkouts/lab/lab.py", OLD).parent
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", source], check=True)
    commit_all(source)
    write(source / "lab.py", "later")
    commit_all(source)
    query = f"git_repo,repo_name=lab,url_prefix={source.parent}"
    assert (axs.path(f"{query},checkout=origin/main") / "lab.py").read_text() == "later"
    folder = axs.path(f"git_repo,url={source},checkout=main~1,abs_patch_path={patch},patch=a.diff")
    assert folder.name == "lab_main~1_a_diff" and (folder / "lab.py").read_text() == NEW


@pytest.mark.parametrize("algorithm", ["md5", "sha256"])
def test_a_download_with_a_tag_of_its_own_is_checked(axs, server, algorithm):
    server.files["/a.txt"] = b"alpha"
    query = f"downloaded,mine,url={server.url}/a.txt,{algorithm}="
    right, wrong = (hashlib.new(algorithm, text).hexdigest() for text in (b"alpha", b"beta"))
    assert right in axs.fails("byquery", query + wrong)
    assert axs.path(query + right).read_text() == "alpha"


def test_a_value_cannot_turn_the_rest_of_a_command_into_a_comment(axs):
    rule = [["said"], [["run"]]]
    child_of(axs, "shell", shell_cmd_with_subs="echo #{text}# > said.txt", _producer_rules=[rule])
    assert "holds '#'" in axs.fails("byquery", "said,text=run #2")
    assert not (axs.home / "said.txt").exists()
    assert "holds '#'" not in axs.fails("byquery", "said,text=run#2")  # The rule makes no entry.
    assert (axs.home / "said.txt").read_text() == "run#2\n"


def test_a_download_is_patched_and_placed(axs, server, patch):
    server.files["/lab.py"] = OLD.encode()
    query = f"downloaded,mine,url={server.url}/lab.py,md5=,uncompress_format="
    assert axs.path(f"{query},abs_patch_path={patch}").read_text() == NEW
    placed = axs.path(f"{query},rel_install_dir=in,newborn_name_template=here")
    assert placed == axs.work / "here/in/lab.py" and placed.read_text() == OLD
    assert axs(".downloader.download", f"{server.url}/lab.py", "b.py")[2] == "downloaded_b.py"


def test_pip_takes_no_deps_a_patch_and_listed_options(axs, patch):
    offer_wheel(axs, "lab", "1.5", {"lab.py": OLD}, requires="absent")
    query = f"python_package,no_deps,package_name=lab,abs_patch_path={patch}"
    assert axs("byquery", query, ",", "use", ",", "attr", "lab.word") == "new"
    assert axs.get(query, "package_version") == "1.5"
    assert axs("byquery", query, ",", "get_deps") == ["absent"]
    assert axs.name("python_package,package_name=lab,pip_options:=no-deps")
    assert axs(".pip.available_versions", "lab") == ["1.5"]


def test_a_script_gets_its_parameters_and_the_variables_named(axs):
    settings = {"script_params_template": "--size #{size}#", "inherit_env_keys+": "MINE"}
    child_of(axs, "python_script", rel_script_path="main.py", capture_output=True, **settings)
    write(axs.work / "child/main.py", "import os, sys; print(*sys.argv[1:], os.getenv('MINE'))")
    assert axs(".child.run", "--size=3", env={"MINE": "x"}) == "--size 3 x"


def test_the_tools_commands(axs):
    installed("gcc")
    source = write(axs.home / "a b.c", '#include <stdio.h>\nint main() { puts("hi"); }')
    compile_it = [
        "--cmd_key=compile_to_binary",
        f"--abs_source_path={source}",
        "--abs_binary_path=hi",
    ]
    axs("byquery", "shell_tool,can_compile_c", ",", "run", *compile_it)
    assert subprocess.check_output([axs.home / "hi"]) == b"hi\n"
    md5 = ["byquery", "shell_tool,can_compute_md5", ",", "run"]
    assert axs(*md5, f"--file_path={source}") == hashlib.md5(source.read_bytes()).hexdigest()
    assert "this command failed" in axs.fails(*md5, "--file_path=absent")
    assert axs("byquery", "shell_tool,can_python", ",", "run").startswith("Python 3.")
    assert axs("byquery", "shell_tool,can_git", ",", "run").startswith("git version")
    assert axs("byquery", "shell_tool,can_gpu", ",", "run").isdecimal()


@pytest.mark.parametrize(("device", "name"), [("cpu", "CPU"), ("gpu", "CUDA"), ("trt", "Tensorrt")])
def test_execution_device_chooses_the_provider(axs, device, name):
    words = ["supported_execution_providers", "--num_gpus=4", f"--execution_device={device}"]
    assert axs(".nvidia_gpu_support.get", *words) == [f"{name}ExecutionProvider"]


@pytest.mark.parametrize(
    ("query", "named", "status"),
    [
        ("git_repo,repo_name=lab,git_tool_entry=x", "git_tool_entry", 2),
        ("downloaded,mine,url=file:///a,md5_tool_query=x", "md5_tool_query", 2),
        ("extracted,mine,archive_path=a.tar,tool_query=x", "tool_query", 2),
        ("python_package,from_wheel,package_name=a", "from_wheel", 1),
        ("shell_tool,can_python,source=built", "source=built", 1),
    ],
)
def test_what_is_not_obeyed_is_refused_by_name(axs, query, named, status):
    said = axs.fails("byquery", query, status=status, env={"AXS_OFFLINE": 1})
    assert named in said and "is not supported" in said


def test_stand_in_parents_do_their_job_or_name_the_cure(axs):
    child_of(axs, "base_imagenet_experiment")
    write(axs.work / "child/program_output.json", {"predictions": 1})
    assert axs(".child.get", "program_output") == {"predictions": 1}
    for words in ("ground_truth_path", "accuracy"):
        assert "axs byquery krai_collections" in axs.fails(".child.get", words)
    axs.entry("labels", {"tags": ["extracted", "imagenet_annotation"]})
    assert axs(".child.get", "ground_truth_path") == str(axs.work / "labels/extracted/val.txt")


def test_krais_collections_are_named_when_needed_and_attached_by_one_command(axs):
    write(axs.home / "child.json", {"_parent_entries": [["^", "byname", "base_benchmark_program"]]})
    orphan = ["bypath", "child.json", ",", "get", "a"]
    for words in (["byname", "base_map"], ["byquery", "compiled,square_root"], orphan):
        assert "axs byquery krai_collections" in axs.fails(*words)
    listing = {"tags": ["collection"], "contained_entries": "auto"}
    files = {
        f"core_collection/{n}_collection/data_axs.json": listing
        for n in ("varia", "workflows", "remotes")
    }
    publish(
        axs,
        "krai/axs",
        files | {"core_collection/varia_collection/base_map/data_axs.json": {"a": 1}},
    )
    axs("byquery", "krai_collections,checkout=main")
    assert axs(".base_map.get", "a") == 1
    assert "krai_collections" not in axs.fails("byname", "derived_map")


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ('---k^func=["len","abc"]', 3),
        ("--k^func,=len,abc", 3),
        ("--k^^noop#=a#{n}#", "a1"),
        ("--k^noop-", False),
        ("--k^noop/,=1,2", [1, 2]),
        ("--k^noop,::=a:1", {"a": 1}),
    ],
)
def test_each_form_of_option_takes_a_call_suffix(axs, option, value):
    assert axs("get", "k", "--n=1", option) == value


def test_an_option_of_a_built_in_is_evaluated_twice(axs):
    data = json.dumps({"f": ["AS^IS", "AS^IS", "^^", "substitute", "N"]})
    assert axs("fresh_entry", f"---own_data={data}", ",", "own_data") == {
        "f": ["^^", "substitute", "N"]
    }


def test_a_step_on_none_names_the_query(axs):
    axs.entry("user", {"tool": ["^", "byquery", "tool,hf_token=hunter22"]})
    for first in (["byquery", "tool,hf_token=hunter22", "---"], [".user.get", "tool"]):
        said = axs.fails(*first, ",", "run")
        assert "no entry answers tool,hf_token=" in said and "hunter22" not in said


def test_a_runnable_changes_some_of_an_entrys_values(axs):
    code = """
        from argparse import Namespace
        from runnable import Runnable

        def changed(__entry__):
            functions = Namespace(twice=lambda a: 2 * a)
            view = Runnable(parent_objects=[__entry__], own_data={"a": 5}, own_functions=functions)
            return [view["b"], view.call("twice"), __entry__["b"]]
    """
    axs.entry("base", {"a": 1, "b": ["^^", "get", "a"]}, code)
    assert axs(".base.changed") == [5, 10, 1]


def test_the_core_collection_lists_its_members(axs):
    folders = {path.name for path in (ROOT / "recipes/core").iterdir() if path.is_dir()}
    assert set(axs("core_collection", ",", "get", "contained_entries")) == folders
