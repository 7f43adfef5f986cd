"""The ssh and docker tools, as the entries of KRAI's remotes_collection use them."""

import os

import pytest
from sshd import free_port, running_sshd
from support import outside_checkout, write


@pytest.fixture
def sshd_port(axs):
    with running_sshd(axs.home / "ssh") as port:
        axs.env["PATH"] = f"{axs.home}/ssh/bin:{os.environ['PATH']}"
        yield port


def test_a_rule_that_inherits_the_ssh_tool_runs_its_command_there(axs, sshd_port):
    copier = {
        "_parent_entries": [
            ["^", "byquery", "shell_tool,can_ssh"],
            ["^", "byname", "entry_creator"],
        ],
        "_producer_rules": [[["seen"], [["run"], [], ["get", "stored_newborn_entry"]]]],
        "newborn_entry_name": "seen",
        "run_in_ssh": ["^^", "substitute", "printenv #{name}# > #{abs_install_dir}#/value"],
    }
    axs.entry("copier", copier)
    assert "ssh_hostname" in axs.fails("byquery", "seen,name=SSH_CONNECTION")
    assert "exit status 1" in axs.fails("byquery", "seen,name=UNSET,ssh_hostname=127.0.0.1")
    folder = axs.path("seen,name=SSH_CONNECTION,ssh_hostname=127.0.0.1")
    assert (folder / "value").read_text().split()[2:] == ["127.0.0.1", str(sshd_port)]


def test_the_docker_tool_builds_from_a_dockerfile_entry_and_runs(axs):
    write(axs.home / "bin/docker", '#!/bin/sh\nprintf "%s\\n" "$@"').chmod(0o755)
    axs.env["PATH"] = f"{axs.home}/bin:{os.environ['PATH']}"
    axs.entry("lab files", {"tags": ["dockerfile"], "docker_image": "lab"})

    def words(*options):
        run = ["run", "--docker_image=lab", "--capture_output+", "--split_to_lines+", *options]
        return axs("byquery", "shell_tool,can_docker", ",", *run)

    assert words("--cmd_key=build") == ["build", "--tag", "lab:latest", f"{axs.work}/lab files"]
    options = "--docker_options=-v /a:/b", "--run_in_docker=ls /b", "--docker_global_options=-D"
    assert words(*options) == ["-D", "run", "-v", "/a:/b", "lab:latest", "ls", "/b"]
    assert words("--cmd_key=stop") == ["stop", "lab_latest_cont"]


def test_krais_file_from_ssh_copies_through_its_tunnel(axs, request):
    axs("byquery", f"krai_collections,path={outside_checkout('AXS_TEST_KRAI_AXS')}")
    port, tunnel = request.getfixturevalue("sshd_port"), free_port()
    query = "run_remotely,remote_type=ssh,exchange_type=files,ssh_hostname=127.0.0.1"
    query += f",ssh_reverse_port={tunnel},ssh_options=-R {tunnel}:127.0.0.1:{port}"
    source = write(axs.home / "notes.txt", "far away")
    assert (
        axs.path(f"{query},full_filepath={source}") / "exchange/notes.txt"
    ).read_text() == "far away"
    assert "command failed" in axs.fails("byquery", f"{query},full_filepath={axs.home}/absent")
