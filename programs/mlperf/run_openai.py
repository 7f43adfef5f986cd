"""One LoadGen run against an OpenAI-compatible server."""

from __future__ import annotations

from programs import imports
from programs.endpoint.parameters import EndpointRequest
from programs.endpoint.start import check_latency, open_endpoint
from programs.endpoint.system import Endpoint
from programs.llm.tokenizers import end_ids
from programs.mlperf.measure import measure
from programs.mlperf.requests import RunRequest
from programs.mlperf.run import Run
from programs.protocol import read_request


class OpenAIRunRequest(RunRequest, EndpointRequest):
    pass


def main() -> None:
    imports.for_text_alone()
    request: OpenAIRunRequest = read_request()
    run = Run(request, needs_weights=False)
    with open_endpoint(request, run.tokenizer, run.plan.response_lengths) as endpoint:
        model = endpoint.dialect.model
        run.details |= {
            "served_model": model,
            "endpoint_check": check_latency(endpoint, run.tokenizer),
        }
        completed = measure(run, endpoint, end_ids(run.model_path, run.tokenizer), conditions=model)
    endpoint.require_agreeing_counts()
    _describe(endpoint, run)
    if not request["server_command"]:
        run.warnings.append(f"it measured {model}, which was then at {request['endpoint_url']}")
    run.conclude(completed, "endpoint", "int32")


def _describe(endpoint: Endpoint, run: Run) -> None:
    counts = endpoint.counts
    run.details |= {
        "retokenised_samples": counts["retokenised"],
        "token_counts": {
            "samples": counts["checked"],
            "ours": counts["ours"],
            "server": counts["theirs"],
        },
    }
    if counts["retokenised"]:
        run.warnings.append(
            f"{counts['retokenised']} of {counts['samples']} responses came without all their "
            "token ids, and were re-tokenised from their text"
        )
    if not counts["checked"]:
        run.warnings.append("the server gave no token counts, so ours are unchecked")
    elif counts["ours"] != counts["theirs"]:
        run.warnings.append(
            f"the server counted {counts['theirs']} tokens, and axs {counts['ours']}"
        )
    if not endpoint.dialect.takes_ids:
        run.prompt_source = "text"
        run.warnings.append("the server takes no token ids, so it tokenised the prompts itself")
    if counts["reused"]:
        reuse = f"the server reused {counts['reused']} prompt tokens from its cache"
        run.departures.append(reuse)
        run.warnings += [] if run.plan.is_accuracy else [f"{reuse}, which flatters its speed"]
