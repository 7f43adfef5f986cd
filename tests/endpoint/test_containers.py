"""Servers in containers, with a real Docker daemon and with Podman."""

import fcntl
import json
import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from container_engines import running_engine
from support import ROOT, wait_until, write

from programs.endpoint import containers, servers
from programs.endpoint.bare_containers import guarded_path, refuse_bare_container
from programs.endpoint.mounts import paths_named_by
from programs.endpoint.servers import Launch, running_server
from programs.protocol import Failure

# It runs the server as a run's program does, without the cost of loading a tokenizer.
PROGRAM = """
from programs.endpoint.servers import Launch, running_server
with running_server(Launch("server", {command!r}, is_container=True), None, 60):
    time.sleep(60)
"""


@pytest.fixture(scope="module")
def docker():
    with running_engine("docker") as engine:
        yield engine


@pytest.fixture(scope="module")
def podman():
    with running_engine("podman") as engine:
        yield engine


@pytest.fixture(params=["docker", "podman"])
def engine(request, monkeypatch, tmp_path):
    engine = request.getfixturevalue(request.param)
    for name, value in engine.variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.chdir(tmp_path)
    return engine


def creation(engine, script, paths=()):
    image = containers.find_image({"container": "server:1", "container_engine": engine.name})
    return containers.create_command(image, ["sh", "-c", script], list(paths), [], [])


def test_vllm_runs_in_an_image_whose_digest_and_config_file_are_inputs(axs, docker, smol):
    axs.env |= docker.variables | {"CUDA_VISIBLE_DEVICES": "", "VLLM_API_KEY": "hush-hush"}
    digest, config = docker.make_image("vllm:1", 2), write(axs.home / "c.yaml", "seed: 1")
    query = "load_test,task=chat,framework=vllm,input_length=8,output_length=2,concurrency=1"
    query += f",model_path={smol},container=vllm:1,vllm_args=--config={config}"
    folder = axs.path(query)
    assert not docker.containers()
    arguments, *seen = (folder / "server.log").read_text().splitlines()
    assert "--max-model-len 4096" in arguments and arguments.endswith(f"--config {config}")
    assert seen[:4] == [
        "variables: 1 *** 9",
        "model: read",
        "model: not written",
        "config: seed: 1",
    ]
    assert not any(b"hush-hush" in file.read_bytes() for file in folder.iterdir() if file.is_file())
    assert axs("why", query)["probes"]["container"] == digest

    config.write_text("seed: 2")
    assert axs.states("load_test") == ["stale"]
    config.write_text("seed: 1")
    assert axs.states("load_test") == ["complete"]
    docker.make_image("vllm:1", 3)
    assert axs.states("load_test") == ["stale"]
    axs.fails("plan", query.replace("vllm:1", "absent:1"), status=2, env={"SLURM_JOB_ID": 1})


def test_a_container_sees_linked_files_and_is_gone_after_a_failure(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("AXS_SESSION", str(tmp_path))
    model = tmp_path / 'snapshots/a,b:"c"'
    write(tmp_path / "elsewhere/real", "weights")
    write(tmp_path / "blobs/private", "")
    write(model / "plain", "config ")
    (tmp_path / "blobs/hop").symlink_to(tmp_path / "elsewhere/real")
    (model / "linked").symlink_to("../../blobs/hop")
    script = f"cd '{model}'; cat plain linked; test -e ../../blobs/private; exit $((6 + $?))"
    launch = Launch("server", creation(engine, script, [model]), is_container=True)
    with open(tmp_path / "open", "w") as session:
        fcntl.flock(session, fcntl.LOCK_EX)
        with pytest.raises(Failure, match="status 7"), running_server(launch, None, 60):
            pass
        assert Path("server.log").read_text() == "config weights"
        assert not engine.containers()


@pytest.mark.parametrize(
    ("name", "number", "whole_group"),
    [
        ("docker", signal.SIGKILL, False),
        ("docker", signal.SIGINT, True),
        ("docker", signal.SIGTERM, False),
        ("podman", signal.SIGKILL, True),
    ],
)
def test_the_container_is_gone_after_a_signal(name, number, whole_group, axs, request, monkeypatch):
    engine = request.getfixturevalue(name)
    axs.env |= engine.variables | {"PYTHONPATH": str(ROOT)}
    image = containers.Image(name, engine("image", "inspect", "--format={{.Id}}", "server:1"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    command = containers.create_command(image, ["sleep", "300"], [], [], [])  # It is never ready.
    axs.with_warm_index().recipe("served", "provides: served", PROGRAM.format(command=command))
    with axs.start("byquery", "served", start_new_session=True) as child:
        wait_until(lambda: engine("ps", "--quiet"))
        (os.killpg if whole_group else os.kill)(child.pid, number)
        assert child.wait(15)
    wait_until(lambda: not engine.containers(), 15 if number == signal.SIGKILL else 0)


@pytest.mark.parametrize(
    ("address", "is_exposed"),
    [("0100007F", False), ("00000000", True), ("0" * 24 + "01000000", False), ("0" * 32, True)],
)
def test_a_port_that_other_machines_can_reach_is_noticed(address, is_exposed):
    table = f"   0: {address}:1F40 00000000:0000 0A 0\n   1: 00000000:0016 00000000:0000 0A 0\n"
    assert servers.is_exposed(8000, table) == is_exposed


@pytest.mark.parametrize(
    ("version", "visible", "expected"),
    [
        ("Docker version 28", None, ['--gpus="device=GPU-aa,GPU-bb"']),
        ("Docker version 28", "1,7,0", ['--gpus="device=GPU-bb"']),
        ("podman version 5", "GPU-b,0", [f"--device=nvidia.com/gpu=GPU-{n}" for n in ("bb", "aa")]),
        ("Docker version 28", "-1", ["--env=NVIDIA_VISIBLE_DEVICES=void"]),
    ],
)
def test_a_container_gets_the_gpus_of_the_run(version, visible, expected, tmp_path, monkeypatch):
    listed = "0, GPU-aa\n1, GPU-bb"
    for name, output in {"nvidia-smi": listed, "docker": version}.items():
        write(tmp_path / name, f"#!/bin/sh\necho '{output}'").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    command = containers.create_command(containers.Image("docker", "id"), ["serve"], [], [], [])
    assert [word for word in command if "gpu" in word or "NVIDIA" in word] == expected


def test_the_files_that_a_command_names_are_mounted_but_not_the_systems(tmp_path):
    a, b, c, d = (write(tmp_path / name, "") for name in ("a a", "b", "c", "d"))
    words = [f"--template={a}", f"lora={b}", json.dumps({"model": str(c)}), f"serve {d} /absent"]
    assert set(paths_named_by([*words, "/bin/sh", "/tmp", "/dev/null", "/"])) == {a, b, c, d}


@pytest.mark.parametrize(
    "command",
    [
        "docker run --rm image",
        "sudo -E /usr/bin/podman --log-level error run image",
        "env A=1 docker container run image",
        "sh -c 'cd /; exec nerdctl run image'",
        "docker compose -f a.yaml up",
        "docker-compose up",
        "docker exec box serve",
        "bash {script} 8000",
        "{script}",
    ],
)
def test_a_command_that_starts_its_own_container_is_refused(command, tmp_path):
    script = write(tmp_path / "serve", "#!/bin/bash\nsudo docker \\\n  run image")
    with pytest.raises(Failure, match="container="):
        refuse_bare_container(shlex.split(command.format(script=script)))


def test_other_mentions_of_docker_are_allowed_until_they_start_a_container(tmp_path):
    script = write(tmp_path / "serve.sh", "# docker run x\necho try docker run\ndocker ps; run x")
    refuse_bare_container(["sh", str(script), "/srv/docker/model", "run"])
    write(tmp_path / "docker", "#!/bin/sh\nexit 3").chmod(0o755)
    variables = {"PATH": guarded_path(str(tmp_path), tmp_path / "guards")}
    statuses = [
        subprocess.run(["docker", verb], env=variables).returncode for verb in ("ps", "run")
    ]
    assert statuses == [3, 125]
