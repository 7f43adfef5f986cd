"""Imports what axs or one bundled program needs, and forks for each client. See fork_client.py."""

import ast
import atexit
import fcntl
import gc
import marshal
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from sitecustomize import hide

IDLE_SECONDS = 180
# What the programs import inside their functions.
LIBRARIES = {
    None: [],
    "http": ["programs.endpoint.survey"],
    "tables": ["pandas"],
    "tokenizer": ["transformers.models.auto.tokenization_auto", "pandas", "nltk", "urllib3"],
    "for_users_code": ["transformers.models.auto.tokenization_auto", "pandas"],
    "torch": ["programs.sut.model", "transformers.models.llama.modeling_llama", "pandas"],
}


def import_axs():
    import axs_core

    for module in pkgutil.walk_packages(axs_core.__path__, "axs_core."):
        if not module.name.endswith(("__main__", ".slurm")):
            import_module(module.name)


def import_program(program, origin, libraries):
    sys.path.insert(0, str(Path(origin).parent))
    import_module(f"programs.{program.split()[0]}")
    imports = import_module("programs.imports")
    if libraries == "tokenizer":
        imports.for_text_alone()
    if libraries == "torch":
        imports.for_running(Path(os.devnull))
    for name in LIBRARIES[libraries]:
        with suppress(ModuleNotFoundError):
            import_module(name)
    del sys.path[0]


def serve(listener):
    """Returns only in a fork, with its job and its client's descriptors."""
    path, last_used = listener.getsockname(), time.monotonic()
    forks = {}  # Each fork's pid and channel, by a descriptor that is readable once it has ended.
    while forks or (os.path.exists(path) and time.monotonic() < last_used + IDLE_SECONDS):
        channels = [channel for _, channel in forks.values()]
        ready = select.select([listener, *forks, *channels], [], [], 1)[0]
        for ended, (pid, channel) in list(forks.items()):
            if ended not in ready and channel in ready:  # The client was killed.
                with suppress(ProcessLookupError):
                    os.killpg(pid, signal.SIGKILL)
            if ended in ready or channel in ready:
                with channel, suppress(OSError):
                    channel.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
                os.close(ended)
                del forks[ended]
        if listener in ready:
            channel, last_used = listener.accept()[0], time.monotonic()
            job, descriptors, *_ = socket.recv_fds(channel, 1 << 18, 250)
            if not (pid := os.fork()):
                os.setsid()
                with channel:
                    channel.send(b"%d" % os.getpid())
                for ended, (_, other) in forks.items():
                    os.close(ended)
                    other.close()
                listener.close()
                return marshal.loads(job), descriptors
            forks[os.pidfd_open(pid)] = pid, channel
            for descriptor in descriptors:
                os.close(descriptor)
    Path(path).unlink(missing_ok=True)
    os._exit(0)


def take_descriptors(received, numbers):
    spare = max(*received, *numbers) + 1
    copies = [fcntl.fcntl(descriptor, fcntl.F_DUPFD, spare) for descriptor in received]
    for descriptor in received:
        os.close(descriptor)
    for copy, number in zip(copies, numbers, strict=True):
        os.dup2(copy, number)
        os.close(copy)


def run(program):
    if program == "axs":
        sys.argv = ["-m", *sys.orig_argv[3:]]
        sys.path.insert(0, os.getcwd())
        runpy.run_module("axs_core", run_name="__main__", alter_sys=True)
    else:
        sys.argv = sys.orig_argv[1:]
        runpy.run_path(sys.argv[0], run_name="__main__")


def exit_quickly(status):
    """As Python does, but without freeing each object, which would copy the server's memory."""
    threading._shutdown()
    atexit._run_exitfuncs()
    gc.collect()
    with suppress(OSError, ValueError):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def main(program, origin, libraries, hidden):
    listener = socket.socket(fileno=os.dup(0))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    del sys.path[0]
    hide(set(hidden))
    before = dict(os.environb)
    gc.disable()
    import_axs() if program == "axs" else import_program(program, origin, libraries)
    gc.freeze()
    gc.enable()
    set_on_import = dict(os.environb.items() - before.items())

    (sys.orig_argv, variables, folder, umask, numbers), descriptors = serve(listener)
    take_descriptors(descriptors, numbers)
    os.environb.clear()
    os.environb.update(set_on_import | variables)
    os.chdir(folder)
    os.umask(umask)
    os.fsync = os.fstat  # No test cuts the power. The descriptor must still be valid.
    for name in ("torch", "numpy.random"):
        if library := sys.modules.get(name):
            library.seed()
    try:
        run(program)
    except SystemExit as error:
        if isinstance(error.code, int):
            exit_quickly(error.code)
        raise
    exit_quickly(0)


main(*ast.literal_eval(sys.argv[1]))
