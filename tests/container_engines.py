"""A real Docker daemon or Podman store in a folder of its own, and a small image with a server."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from support import ROOT, installed, wait_until, write

# Gives paced_server the port in $PORT, where it would choose its own.
_ON_PORT = """
#include <netinet/in.h>
#include <stdlib.h>
int __real_bind(int, struct sockaddr_in *, socklen_t);
int __wrap_bind(int socket, struct sockaddr_in *address, socklen_t size) {
    address->sin_port = htons(atoi(getenv("PORT")));
    return __real_bind(socket, address, size);
}
"""
# As process 1, it ignores SIGTERM.
_VLLM = """#!/bin/sh
echo "arguments: $*"
echo "variables: $VLLM_NO_USAGE_STATS $VLLM_API_KEY ${#VLLM_API_KEY}"
cat "$2/config.json" > /dev/null && echo "model: read"
touch "$2/written" 2> /dev/null || echo "model: not written"
for word; do case $word in *.yaml) echo "config: $(cat "$word")";; esac; done
sleep 300 | PORT=$6 /paced 1 1
"""
_PODMAN = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "{folder}/tmp"
[network]
network_config_dir = "{folder}/networks"
"""
_STORAGE = '[storage]\ndriver = "vfs"\ngraphroot = "{folder}/graph"\nrunroot = "{folder}/run"\n'


class Engine:
    def __init__(self, name, folder):
        self.name, self._folder = name, folder
        # Both are always set, so that neither client can reach the machine's own containers.
        self.variables = {
            "DOCKER_HOST": f"unix://{folder}/docker.sock",
            "CONTAINERS_CONF": str(write(folder / "podman.conf", _PODMAN.format(folder=folder))),
            "CONTAINERS_STORAGE_CONF": str(
                write(folder / "storage.conf", _STORAGE.format(folder=folder))
            ),
        }

    def __call__(self, *words, check=True):
        command, variables = [self.name, *map(str, words)], os.environ | self.variables
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def containers(self):
        return self("ps", "--all", "--quiet").split()

    def make_image(self, tag, version):
        """Like vllm/vllm-openai, it has an entrypoint. Return its digest."""
        root, archive = self._folder / "root", self._folder / "image.tar"
        if not root.exists():
            write(root / "bin/vllm", _VLLM).chmod(0o755)
            shutil.copy(shutil.which("busybox"), root / "bin")
            for name in ("sh", "cat", "touch", "sleep", "httpd", "false"):
                (root / "bin" / name).symlink_to("busybox")
            sources = [ROOT / "scripts/paced_server.c", write(self._folder / "port.c", _ON_PORT)]
            build = ["cc", "-static", "-Wl,--wrap=bind", "-o", root / "paced", *sources]
            subprocess.run(build, check=True)
            with tarfile.open(archive, "w") as tar:
                tar.add(root, ".")
        changes = ['ENTRYPOINT ["/bin/false"]', "ENV PATH=/bin", f"LABEL version={version}"]
        return self("import", *(f"--change={change}" for change in changes), archive, tag)


@contextmanager
def running_engine(name):
    for program in (name, "runc", "busybox", "cc", *(["dockerd"] if name == "docker" else [])):
        installed(program)
    if os.geteuid():
        pytest.skip("it takes root")
    with ExitStack() as stack:
        # The path of a socket must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        engine = Engine(name, folder)
        if name == "docker":
            # The daemon leaves this mount behind.
            stack.callback(subprocess.run, ["umount", "-q", folder / "exec/netns/default"])
            daemon = stack.enter_context(_start_daemon(folder, engine.variables["DOCKER_HOST"]))
            stack.callback(daemon.terminate)
            wait_until(lambda: daemon.poll() is not None or engine("ps", check=False))
            if daemon.returncode is not None:
                pytest.skip("containers cannot run here: dockerd did not start")
        engine.make_image("server:1", 1)
        run = ("run", "--rm", "--pull=never", "--network=host", "--entrypoint=sh", "server:1")
        if not engine(*run, "-c", "echo ok", check=False):
            pytest.skip(f"containers cannot run here: {name} could not start one")
        try:
            yield engine
        finally:
            for container in engine.containers():
                engine("rm", "--force", container)


def _start_daemon(folder, socket):
    options = [
        *(f"--data-root={folder}/data", f"--exec-root={folder}/exec", f"--pidfile={folder}/pid"),
        *(f"--host={socket}", f"--config-file={write(folder / 'daemon.json', {})}"),
        *("--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"),
        "--storage-driver=vfs",
    ]
    return subprocess.Popen(
        ["dockerd", *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
