"""`lm_eval` against a server gives the scores of the same model in its own process."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from support import demo_rows, json_lines, write

from programs.models.served_model import ServedModel
from programs.protocol import Failure
from programs.sut.model import load_model

TASK = """
task: last_word
dataset_path: json
dataset_kwargs: {data_files: {test: rows.jsonl}}
test_split: test
output_type: loglikelihood
doc_to_text: start
doc_to_target: end
metric_list: [{metric: perplexity}, {metric: acc}]
"""


class Handler(BaseHTTPRequestHandler):
    """Replies to `echo` as vLLM's completions API does."""

    def do_GET(self):
        self.reply({"data": [{"id": "tiny"}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        logged = self.server.model(torch.tensor([body["prompt"]])).logits[0].log_softmax(-1)
        tokens = [*body["prompt"][1:], logged[-1].argmax()]
        logprobs = {
            "token_logprobs": [None, *logged[range(len(tokens)), tokens].tolist()],
            "top_logprobs": [None, *({"best": top} for top in logged.amax(-1).tolist())],
        }
        shown = {key: values[0 if self.server.echoes else -1 :] for key, values in logprobs.items()}
        self.reply({"choices": [{"text": "one\ntwo", "logprobs": shown}]})

    def reply(self, content):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def served(tiny_llama):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.model, server.echoes = load_model(tiny_llama, "cpu", "float32"), True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_likelihoods_are_those_of_the_model(axs, served, tiny_llama, tiny_tokenizer):
    starts = [row["input"][:60].rstrip() for row in demo_rows()[:3]]
    write(axs.home / "tasks/rows.jsonl", json_lines({"start": s, "end": " the"} for s in starts))
    write(axs.home / "tasks/last.yaml", TASK)
    axs.env |= {"AXS_OFFLINE": "1", "HF_DATASETS_CACHE": str(axs.home / "datasets")}
    query = f"lm_eval,tasks=last_word,include_path=tasks,model_path={tiny_llama}"
    query += f",endpoint_url={served.url},batch_size=2"
    assert "Leave them out" in axs.fails("byquery", f"{query},dtype=bfloat16", status=2)
    losses = []
    for start in starts:
        ids = torch.tensor([tiny_tokenizer.encode(f"{start} the")])
        labels, known = ids.clone(), len(tiny_tokenizer.encode(start))
        labels[0, :known] = -100
        losses.append(served.model(ids, labels=labels).loss * (ids.shape[1] - known))
    expected = torch.stack(losses).mean().exp().item()
    assert axs.get(query, "scores")["last_word"]["perplexity"] == pytest.approx(expected, rel=1e-4)


def test_a_server_without_echo_can_only_generate(served, tiny_tokenizer):
    served.echoes = False
    model = ServedModel(served.url, None, tiny_tokenizer, 1)
    assert model._generate("Say", {"until": ["\n"]}) == "one"
    with pytest.raises(Failure, match="does not give the log-probabilities of a prompt"):
        model._score([5, 6], [7])
