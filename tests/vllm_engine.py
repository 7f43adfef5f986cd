"""`vllm serve` with no GPU: vLLM's real Rust frontend, with our torch engine behind it.

    python vllm_engine.py FRONTEND serve MODEL [OPTION...]

The protocol between the two is vLLM's own, and is that of version 0.35.0.
"""

import socket
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import zmq

from programs.llm.system import Prompt
from programs.sut.start import Limits, start_system

frontend, *arguments = sys.argv[1:]
with socket.create_server(("127.0.0.1", 0)) as listener:
    port = listener.getsockname()[1]
outside = f"--data-parallel-size 1 --data-parallel-size-local 0 --handshake-port {port}"
subprocess.Popen([frontend, *arguments, *outside.split()])
engine = start_system(Path(arguments[1]), "cpu", "float32", Limits(1, 64, 512, 8), None)
encode, context = msgspec.msgpack.encode, zmq.Context()


def connected(kind, address):
    channel = context.socket(kind)
    channel.setsockopt(zmq.IDENTITY, bytes(2))
    channel.connect(address)
    return channel


handshake = connected(zmq.DEALER, f"tcp://127.0.0.1:{port}")
handshake.send(encode({"status": "HELLO", "local": False, "headless": True}))
addresses = msgspec.msgpack.decode(handshake.recv())["addresses"]
inputs = connected(zmq.DEALER, addresses["inputs"][0])
outputs = connected(zmq.PUSH, addresses["outputs"][0])
ways = ("data", "tensor", "pipeline", "decode_context")
description = {
    "max_model_len": 2048,
    "num_gpu_blocks": 0,
    "block_size": 16,
    "dp_stats_address": None,
    "dtype": "float32",
    "vllm_version": "0.35.0",
    "instance_id": "axs",
    "max_num_seqs": 8,
    "max_num_batched_tokens": 512,
    "data_parallel_rank": 0,
    "supports_lora": False,
    "max_loras": 0,
    "world_size": 1,
    **{f"{way}_parallel_size": 1 for way in ways},
}
inputs.send(encode(description))
handshake.send(encode({"status": "READY", "local": False, "headless": True}))


def admit(name, prompt, _, settings, *__):
    sent = 0

    def push(tokens, finish=None):
        nonlocal sent
        outputs.send(
            encode([0, [[name, list(tokens[sent:]), None, None, None, finish]], None, time.time()])
        )
        sent = len(tokens)

    def finish(tokens):
        push(tokens, 0 if tokens[-1] in engine.eos_ids else 1)

    def is_full(tokens):
        return len(tokens) >= settings["max_tokens"] or push(tokens)

    engine.submit(Prompt(memoryview(prompt[2].data).cast("I").tolist(), is_full), push, finish)


while True:
    while inputs.poll(None if engine.is_idle else 0):
        kind, message, *_ = inputs.recv_multipart()
        if kind == b"\0":
            admit(*msgspec.msgpack.decode(message))
    engine.step()
