"""Several copies of the engine, each in a process with its own GPUs or cores."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, Any

from programs.llm.system import OnTokens, Prompt
from programs.protocol import Failure, abort

Sample = tuple[Prompt, OnTokens, OnTokens]
_PROGRAMS = Path(__file__).parents[1]


@dataclass(eq=False)
class _Replica:
    process: subprocess.Popen[bytes]
    # One pickler for all its messages, so that a tokenizer or a prompt is sent only once.
    send: Callable[[object], None]
    samples: dict[int, Sample] = field(default_factory=dict)


class Replicas:
    """Sends each sample to the least loaded replica. Callbacks are called on other threads."""

    is_idle = True  # The work happens in other processes, so `step` need not be called.

    def __init__(
        self, environments: list[dict[str, str]], max_samples_each: int, *arguments: object
    ) -> None:
        """`arguments` are those of `start_system`."""
        self.generated_tokens = 0
        self._max_samples_each = max_samples_each
        self._waiting: deque[Sample] = deque()
        self._numbers = count()
        self._lock = threading.Lock()
        self._replicas = [_start(environment, arguments) for environment in environments]
        greetings = [_receive(replica) for replica in self._replicas]
        self.eos_ids: list[int] = greetings[0][0]
        self.gpu_count: int = sum(gpu_count for _, gpu_count in greetings)
        for replica in self._replicas:
            threading.Thread(target=self._listen, args=(replica,), daemon=True).start()

    def submit(self, prompt: Prompt, on_first_token: OnTokens, on_finish: OnTokens) -> None:
        with self._lock:
            self._waiting.append((prompt, on_first_token, on_finish))
            self._dispatch()

    def step(self) -> None:
        """There is nothing to do on this thread."""

    def close(self) -> None:
        replicas, self._replicas = self._replicas, []
        for replica in replicas:
            replica.process.kill()
            replica.process.wait()

    def _dispatch(self) -> None:
        """Keep each replica's queue short, or the others would be idle at the end of a run."""
        while self._waiting and self._replicas:
            replica = min(self._replicas, key=lambda replica: len(replica.samples))
            if len(replica.samples) >= self._max_samples_each:
                return
            replica.samples[number := next(self._numbers)] = sample = self._waiting.popleft()
            replica.send((number, sample[0]))

    def _listen(self, replica: _Replica) -> None:
        try:
            while True:
                number, tokens, is_finished = _receive(replica)
                if not is_finished:
                    replica.samples[number][1](tokens)
                    continue
                with self._lock:
                    on_finish = replica.samples.pop(number)[2]
                    self.generated_tokens += len(tokens)
                    self._dispatch()
                on_finish(tokens)
        except BaseException as error:
            if self._replicas:
                abort(error)


def _start(environment: dict[str, str], arguments: tuple[object, ...]) -> _Replica:
    command, pipe = [sys.executable, str(_PROGRAMS), "sut.replica"], subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | environment)
    assert process.stdin is not None
    replica = _Replica(process, partial(send_pickle, pickle.Pickler(process.stdin), process.stdin))
    # Send the checkpoint's path first, so that the replica knows what to import.
    replica.send(arguments[0])
    replica.send(arguments)
    return replica


def send_pickle(pickler: pickle.Pickler, pipe: IO[bytes], message: object) -> None:
    pickler.dump(message)
    pipe.flush()


def _receive(replica: _Replica) -> Any:
    assert replica.process.stdout is not None
    try:
        return pickle.load(replica.process.stdout)
    except (EOFError, pickle.UnpicklingError):
        raise Failure(
            f"a replica's process ended with exit status {replica.process.wait()}."
        ) from None
