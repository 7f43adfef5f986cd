import hashlib
import os
import shutil
import subprocess

import pytest
from support import write
from web import STORAGE


@pytest.fixture
def repository(axs):
    """Its URL, and its two commits."""
    folder, commits = axs.home / "lab.git", []

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, "-C", folder, *arguments], text=True)

    for text in ("old", "new"):
        write(folder / "file", text)
        git("init", "--quiet")
        git("add", "file")
        git("commit", "--quiet", "--message", text)
        git("tag", text)
        commits.append(git("rev-parse", "HEAD").strip())
    return folder.as_uri(), commits


def test_git_at_a_pinned_commit(axs, repository):
    url, (old, new) = repository
    for revision in (old, old[:10], "old"):
        query = f"git_repo,url={url},checkout={revision}"
        assert ((axs.path(query) / "file").read_text(), axs.get(query, "commit")) == ("old", old)
    assert axs.get(f"git_repo,url={url}", "commit") == new
    assert axs.probe("git_repo,repo_name=lab,checkout=old")
    assert "has no commit" in axs.fails("byquery", f"git_repo,url={url},checkout={'1' * 40}")


def test_git_offline_needs_a_mirror(axs, repository):
    query, offline = "git_repo,url=http://127.0.0.1:9/lab.git", {"AXS_OFFLINE": 1}
    assert "AXS_OFFLINE is set" in axs.fails("byquery", query, env=offline)
    mirror = {"AXS_MIRRORS": f"http://127.0.0.1:9={axs.home.as_uri()}"}
    assert axs.get(query, "commit", env=offline | mirror) == repository[1][1]


@pytest.fixture
def remote(axs):
    if not shutil.which("rclone"):
        pytest.skip("rclone is not installed")
    axs.env["RCLONE_CONFIG"] = str(write(axs.home / "rclone.conf", "[lab]\ntype = local\n"))
    write(axs.home / "bucket/a.txt", "alpha")
    write(axs.home / "bucket/sub dir/b.txt", "beta")
    return f"downloaded,rclone_path=lab:{axs.home}/bucket"


def test_rclone_copies_a_folder_or_a_checked_file(axs, remote):
    assert (axs.path(remote, env={"AXS_OFFLINE": 1}) / "sub dir/b.txt").read_text() == "beta"
    assert (
        axs.path(f"{remote}/a.txt,md5={hashlib.md5(b'alpha').hexdigest()}").read_text() == "alpha"
    )
    assert "has md5" in axs.fails("byquery", f"{remote}/a.txt,md5={'0' * 32}")


def test_what_rclone_cannot_copy_is_not_cached(axs, remote):
    (axs.home / "bucket/empty").mkdir()
    assert "is empty" in axs.fails("byquery", f"{remote}/empty")
    assert "rclone cannot read" in axs.fails("byquery", f"{remote}/absent")
    stderr = axs.fails("byquery", 'downloaded,rclone_path=":s3,key=hunter2:b"', status=2)
    assert "rclone config" in stderr
    assert axs.states() == ["failed", "failed"]


def test_the_files_of_an_r2_list_come_several_at_once(axs, server):
    files = {"a.bin": b"alpha", "sub/b c.bin": b"beta"}
    server.publish("set", "folder", files)
    server.files["/folder/sub/b%20c.bin"] = b"beta"
    server.faults["/folder/a.bin"] = [("stall", 1)]
    env = {"AXS_MIRRORS": f"{STORAGE}={server.url}", "AXS_DOWNLOAD_TIMEOUT": 1}
    folder = axs.path(f"downloaded,r2_list={STORAGE}/metadata/set.uri", env=env)
    assert {name: (folder / name).read_bytes() for name in files} == files
    assert server.requests[-1][0] == "/folder/a.bin"


def test_a_file_mirror_stands_in_for_the_hub(axs, tiny_llama):
    shutil.copytree(tiny_llama, axs.home / "hub/lab/tiny")
    env = {"AXS_MIRRORS": f"https://huggingface.co={axs.home.as_uri()}/hub", "AXS_OFFLINE": 1}
    assert (axs.path("downloaded,hf_model,repo_id=lab/tiny", env=env) / "config.json").exists()


def test_a_gated_model_says_how_to_get_it(axs, server):
    server.faults["/api/models/lab/gated/revision/main"] = [("gated", None)]
    env = {
        "AXS_MIRRORS": f"https://huggingface.co={server.url}",
        "HF_HOME": axs.home,
        "HF_TOKEN": "",
    }
    stderr = axs.fails("byquery", "downloaded,hf_model,repo_id=lab/gated", env=env)
    assert "Ask for access at https://huggingface.co/lab/gated" in stderr
    assert "axs adopt" in stderr


def test_a_large_download_takes_little_memory(axs, server):
    server.files["/big.bin"] = bytes(400_000_000)
    measure = (
        "import os, sys; pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ);"
        "print(os.wait4(pid, 0)[2].ru_maxrss)"
    )
    query = f"downloaded,url={server.url}/big.bin"
    command = [axs.command[0], "-Sc", measure, *axs.command, "byquery", query]
    assert int(subprocess.check_output(command, env=axs.env).split()[-1]) < 100_000
    assert os.path.getsize(axs.path(query)) == 400_000_000
    axs("byquery", query, ",", "remove")


def test_a_working_tree_is_adopted_only_at_its_commit(axs, repository):
    url, (old, new) = repository
    assert f"not at {old}" in axs.fails("adopt", f"git_repo,url={url},checkout={old}", "lab.git")
    assert axs("adopt", f"git_repo,url={url},checkout=new", "lab.git", ",", "get", "commit") == new
