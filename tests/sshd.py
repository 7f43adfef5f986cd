"""A real sshd on 127.0.0.1. It and its clients read nothing from ~/.ssh or /etc/ssh."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from support import installed, wait_until, write

SERVER = """
ListenAddress 127.0.0.1:{port}
HostKey {folder}/key
AuthorizedKeysFile {folder}/key.pub
PidFile none
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
Subsystem sftp internal-sftp
SetEnv PATH={folder}/bin:/usr/bin:/bin HOME={folder}
"""
CLIENT = """
HostName 127.0.0.1
Port {port}
HostKeyAlias server
IdentityFile {folder}/key
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {folder}/known_hosts
GlobalKnownHostsFile none
BatchMode yes
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running_sshd(folder):
    """Yield its port. The ssh and scp in folder/bin reach it, whatever host they are given."""
    if not (sshd := shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("sshd is not installed")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # The service makes it, and sshd insists on it.
    port = free_port()
    for name, text in (("server", SERVER), ("client", CLIENT)):
        write(folder / name, text.format(port=port, folder=folder))
    for name in ("ssh", "scp"):
        script = f'#!/bin/sh\nexec {shutil.which(installed(name))} -F {folder}/client "$@"'
        write(folder / "bin" / name, script).chmod(0o755)
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True
    )
    write(folder / "known_hosts", "server " + (folder / "key.pub").read_text())
    log = write(folder / "log", "")
    with subprocess.Popen([sshd, "-D", "-f", folder / "server", "-E", log]) as daemon:
        try:
            wait_until(lambda: "Server listening" in log.read_text(), 20)
            yield port
        finally:
            daemon.terminate()
