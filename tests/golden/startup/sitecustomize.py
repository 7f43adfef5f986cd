"""Hands a recipe's program to `golden/fork_server.py`, which has torch imported already."""

import os
import sys


def run_in_fork_server(argv):
    import json
    import socket

    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ["TEST_FORK_SERVER"])
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(json.dumps([argv, os.getcwd(), dict(os.environ)]).encode() + b"\n")
        os._exit(int(server.recv(8)))


# Checks and the programs' own helpers import nothing slow.
match sys.orig_argv[1:]:
    case [_, program] if program in os.environ["TEST_FORKED_PROGRAMS"].split():
        run_in_fork_server(sys.orig_argv[1:])
