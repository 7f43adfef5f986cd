"""An OpenAI-compatible server on 127.0.0.1, with no model. It misbehaves on request."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = " The answer is 18."


class Completions:
    """`faults` lists what goes wrong at the next requests; None is a request that goes well."""

    def __init__(self, tokenizer):
        self.tokenizer = tokenizer
        self.dialect = "vllm"  # Or "plain": no extra fields, and no ids either way.
        self.key = None
        self.adds_bos = False  # To a prompt that comes as text.
        self.answer = ANSWER
        self.seconds = 0  # For one response. It works on one at a time.
        self.faults, self.bodies, self.prompts = [], [], []
        self.open = self.most_open = 0
        self.lock, self.working = threading.Lock(), threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.socket.listen(256)
        self._http.site = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def encode(self, text):
        with self.lock:
            return self.tokenizer.encode(text, add_special_tokens=False)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self._begin(200):
            self.wfile.write(json.dumps({"data": [{"id": "tiny"}]}).encode())

    def do_POST(self):
        site = self.server.site
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with site.lock:
            site.bodies.append(body)
            fault = site.faults.pop(0) if site.faults else None
            site.open += 1
            site.most_open = max(site.most_open, site.open)
        with site.working:
            time.sleep(site.seconds)
        with site.lock:
            site.open -= 1
        is_foreign = "return_token_ids" in body or not isinstance(body["prompt"], str)
        status = 400 if site.dialect == "plain" and is_foreign else fault
        if self._begin(status if isinstance(status, int) else 200):
            self._stream(site, body, fault)

    def _stream(self, site, body, fault):
        if isinstance(prompt := body["prompt"], str):
            prompt = ([site.tokenizer.bos_token_id] if site.adds_bos else []) + site.encode(prompt)
        site.prompts.append(prompt)
        whole = [*site.encode(site.answer), site.tokenizer.eos_token_id]
        ids = (whole * body["max_tokens"] if body.get("ignore_eos") else whole)[
            : body["max_tokens"]
        ]
        ids = {"overrun": ids * 20, "empty": []}.get(fault, ids)
        for token in ids:
            choice = {"text": site.tokenizer.decode([token], skip_special_tokens=True)}
            self._send({"choices": [choice | {"token_ids": [token] * (site.dialect == "vllm")}]})
        if fault == "drop":
            return
        if fault == "error event":
            self._send({"error": {"message": "the engine died"}})
        reason = "stop" if ids in (whole, []) else "length"
        reason = {"abort": "abort", "short context": "length"}.get(fault, reason)
        self._send({"choices": [{"text": "", "finish_reason": reason}]})
        usage = {
            "prompt_tokens": len(prompt) // 2 if fault == "cut prompt" else len(prompt),
            "completion_tokens": len(ids) + 5 * (fault == "miscount"),
            "prompt_tokens_details": {"cached_tokens": 7 * (fault == "reuse")},
        }
        self._send({"choices": [], "usage": usage})

    def _begin(self, status):
        key, given = self.server.site.key, self.headers.get("Authorization")
        status = 401 if key and given != f"Bearer {key}" else status
        self.send_response(status)
        self.end_headers()
        if status != 200:
            self.wfile.write(f"refused, with {given}".encode())
        return status == 200

    def _send(self, event):
        self.wfile.write(f"data: {json.dumps(event)}\r\n\r\n".encode())

    def log_message(self, *_):
        pass
