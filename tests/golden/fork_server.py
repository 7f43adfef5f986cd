"""Runs recipes' programs in forks of one process, so that slow libraries are imported only once."""

import gc
import importlib
import json
import logging
import multiprocessing
import os
import runpy
import socket
import socketserver
import sys
import types
from contextlib import contextmanager

from support import ROOT

SLOW_IMPORTS = [
    *("pandas", "pyarrow.parquet", "nltk", "rouge_score.rouge_scorer", "torch", "torchao"),
    *("transformers.models.auto.tokenization_auto", "transformers.models.llama.modeling_llama"),
    *("datasets", "evaluate"),
]
_OUR_FOLDERS = tuple(f"{ROOT}/{name}/" for name in ("axs_core", "programs", "tests"))
_FORKS = multiprocessing.get_context("fork")


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    pass


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        streams = socket.recv_fds(self.request, 1, 3)[1]
        arguments = [streams, *json.loads(self.rfile.readline())]
        (program := _FORKS.Process(target=_run, args=arguments)).start()
        program.join()
        self.wfile.write(b"%d" % (program.exitcode % 256))


def _run(streams, argv, folder, environment):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for name, module in list(sys.modules.items()):  # A program starts with none of our code.
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(_OUR_FOLDERS):
            del sys.modules[name]
    sys.argv = argv
    sys.modules["__main__"] = types.ModuleType("__main__")  # runpy expects one.
    runpy.run_path(argv[0], run_name="__main__")


@contextmanager
def fork_server(address):
    """Enter this before any thread starts."""
    gc.disable()
    sys.modules.update(dict.fromkeys(["sklearn", "scipy", "boto3"]))  # Optional, and slow.
    logging.disable()  # torchao lists the GPU libraries that it cannot load.
    for name in SLOW_IMPORTS:
        importlib.import_module(name)
    logging.disable(logging.NOTSET)
    gc.freeze()
    gc.enable()
    with _Server(address, _Handler) as server:
        (process := _FORKS.Process(target=server.serve_forever)).start()
        try:
            yield
        finally:
            process.terminate()
            process.join()
