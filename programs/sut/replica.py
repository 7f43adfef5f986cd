"""The process of one replica. It reads pickled requests on stdin, and replies on stdout."""

from __future__ import annotations

import os
import pickle
import queue
import sys
import threading
from collections.abc import Callable
from functools import partial

from programs import imports
from programs.llm.system import Prompt
from programs.protocol import abort, leave
from programs.sut.gpus import count_in_use
from programs.sut.replicas import send_pickle

Arrival = tuple[int, Prompt]  # The sample's number and its prompt.


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Send anything that a library prints to stderr, away from the replies.
    receive = pickle.Unpickler(sys.stdin.buffer).load
    imports.for_running(receive())
    from programs.sut.model import explaining_lack_of_memory
    from programs.sut.start import start_system

    def reply(message: object) -> None:
        send_pickle(pickle.Pickler(replies), replies, message)

    def report(number: int, is_finished: bool, tokens: list[int]) -> None:
        reply((number, tokens, is_finished))

    arguments, arrivals = receive(), queue.SimpleQueue[Arrival]()
    threading.Thread(target=_read_until_eof, args=(receive, arrivals), daemon=True).start()
    with explaining_lack_of_memory():
        system = start_system(*arguments)
        reply((system.eos_ids, count_in_use()))
        while True:
            while system.is_idle or not arrivals.empty():
                number, prompt = arrivals.get()
                system.submit(prompt, partial(report, number, False), partial(report, number, True))
            system.step()


def _read_until_eof(receive: Callable[[], Arrival], arrivals: queue.SimpleQueue[Arrival]) -> None:
    try:
        while True:
            arrivals.put(receive())
    except EOFError:
        leave()  # The run is over, or was killed.
    except BaseException as error:
        abort(error)
