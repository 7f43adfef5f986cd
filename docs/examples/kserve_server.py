"""A stand-in for a KServe V1 service: `python kserve_server.py MODEL PORT`. It prints its URL."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import torch
from transformers import AutoModelForCausalLM

PATH = "/v1/models/llm:predict"
model = AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype="float32")


def predict(ids: list[int], count: int, ignore_eos: bool) -> Any:
    lengths = {"max_new_tokens": count, "min_new_tokens": count if ignore_eos else 0}
    prompt = torch.tensor([ids])
    output = model.generate(
        prompt, attention_mask=torch.ones_like(prompt), do_sample=False, **lengths
    )
    return output[0, len(ids) :].tolist()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        if self.path != PATH:
            self.send_error(404)
            return
        instances = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["instances"]
        reply = {"predictions": [predict(**instance) for instance in instances]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


server = HTTPServer(("127.0.0.1", int(sys.argv[2])), Handler)
server.socket.listen(256)
print(f"http://127.0.0.1:{server.server_port}{PATH}", flush=True)
server.serve_forever()
