"""A real Slurm of one node, whose daemons listen on 127.0.0.1."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from support import installed, wait_until

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/d.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


class Cluster:
    def __init__(self, folder):
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}

    def __call__(self, *command):
        done = subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True)
        return done.stdout.split()

    def jobs(self, state):
        return self("squeue", "--noheader", f"--states={state}", "--format=%i")


@contextmanager
def running_cluster():
    for command in ("munged", "slurmctld", "slurmd", "sbatch"):
        installed(command)
    host = socket.gethostname().partition(".")[0]
    if os.geteuid():
        pytest.skip("it takes root to run slurmd")
    with suppress(OSError):  # The daemons listen at the address of the host's name.
        if socket.gethostbyname(socket.gethostname()) != "127.0.0.1":
            pytest.skip("this host's name does not resolve to 127.0.0.1")
    folder = Path(tempfile.mkdtemp(prefix="slurm"))  # A short path, since it holds a socket.
    folder.chmod(0o755)
    for name in ("state", "spool"):
        (folder / name).mkdir()
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ports = [listener.getsockname()[1] for listener in (a, b)]
    (folder / "slurm.conf").write_text(CONFIGURATION.format(host=host, ports=ports, folder=folder))
    cluster = Cluster(folder)
    cluster("mungekey", "-c", "-k", folder / "munge.key")
    files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
    munged = ["munged", "-F", *(f"--{k}={folder}/munge.{v}" for k, v in files.items())]
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        for command in (munged, ["slurmctld", "-D", "-c"], ["slurmd", "-D"]):
            daemon = subprocess.Popen(command, env=os.environ | cluster.env, start_new_session=True)
            stack.callback(_kill, daemon)
            wait_until((folder / "munge.sock").exists, 20)
        wait_until(lambda: cluster("sinfo", "--noheader", "--format=%T") == ["idle"])
        stack.callback(cluster, "scancel", "--user=root")
        yield cluster


def _kill(daemon):
    with suppress(ProcessLookupError):
        os.killpg(daemon.pid, signal.SIGKILL)
    daemon.wait()
