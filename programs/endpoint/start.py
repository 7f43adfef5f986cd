"""From a request's parameters to a server that is up, understood and checked."""

from __future__ import annotations

import shlex
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from programs.endpoint.client import Client
from programs.endpoint.dialect import PROBE_TEXT, learn_dialect
from programs.endpoint.parameters import EndpointRequest
from programs.endpoint.system import Endpoint
from programs.llm.system import Prompt
from programs.protocol import Failure, say, with_credentials

SERVER_LOG = Path("server.log")
_CHECK_REQUESTS, _CHECK_LENGTHS = 5, range(1, 9)


@contextmanager
def open_endpoint(request: EndpointRequest, tokenizer: Any, lengths: range) -> Iterator[Endpoint]:
    port = str(_free_port()) if request["server_command"] else ""
    url = with_credentials(request, "endpoint_url") or f"http://127.0.0.1:{port}"
    client = Client(url, request["request_timeout_s"])
    with ExitStack() as stack:
        if request["server_command"]:
            argv = [
                word.replace("{port}", port).replace("{model}", request["model"]["path"])
                for word in shlex.split(request["server_command"])
            ]
            stack.enter_context(_server(argv, client, request["server_start_timeout_s"]))
        dialect = learn_dialect(client, request["served_model"], tokenizer)
        yield Endpoint(client, dialect, tokenizer, lengths, request["concurrency"])


def check_latency(endpoint: Endpoint, tokenizer: Any) -> dict[str, float]:
    """A few requests, one at a time, which also warm the server. None is from the dataset."""
    first_tokens, totals = [], []
    for number in range(_CHECK_REQUESTS):
        prompt = Prompt(tokenizer.encode(f"{number} {PROBE_TEXT}"))
        moments = [time.perf_counter()]
        endpoint.complete(prompt, _CHECK_LENGTHS, lambda _: moments.append(time.perf_counter()))  # noqa: B023
        first_tokens.append(moments[1] - moments[0])
        totals.append(time.perf_counter() - moments[0])
    endpoint.counts.clear()
    figures = {
        f"{name}_p{rank}_ms": round(
            1000 * statistics.quantiles(times, n=100, method="inclusive")[rank - 1], 1
        )
        for name, times in (("ttft", first_tokens), ("latency", totals))
        for rank in (50, 90, 99)
    }
    say(f"{_CHECK_REQUESTS} check requests: " + ", ".join(f"{k}={v}" for k, v in figures.items()))
    return figures


@contextmanager
def _server(argv: list[str], client: Client, patience: float) -> Iterator[None]:
    if client.health() is not None:
        raise Failure(f"something answers at {client.url} already. Stop it, or use another port.")
    say(f"starting {argv[0]}; what it prints is in {SERVER_LOG}")
    with SERVER_LOG.open("wb") as log:
        keeper = subprocess.Popen(
            [sys.executable, str(Path(__file__).parents[1]), "endpoint.keeper", *argv],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # So that Ctrl-C leaves it to do its work.
        )
    try:
        deadline = time.monotonic() + patience
        while client.health() not in (200, 401, 403, 404):  # Some have no such page, or guard it.
            if keeper.poll() is not None or time.monotonic() > deadline:
                raise _not_started(keeper.returncode, patience)
            time.sleep(0.2)
        yield
    finally:
        keeper.communicate()


def _not_started(status: int | None, patience: float) -> Failure:
    say("\n".join(SERVER_LOG.read_text(errors="replace").splitlines()[-10:]))
    if status is None:
        return Failure(
            f"the server was not healthy in {patience:g} s. Raise server_start_timeout_s."
        )
    return Failure(
        f"the server ended with status {status} as it started. See {SERVER_LOG.absolute()}"
    )


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
