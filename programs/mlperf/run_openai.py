"""One LoadGen run against an OpenAI-compatible server."""

from __future__ import annotations

import json
from contextlib import suppress

from programs import imports
from programs.endpoint.start import check_latency, open_endpoint
from programs.endpoint.system import Endpoint
from programs.mlperf.measure import measure
from programs.mlperf.run import Run
from programs.protocol import read_request


def main() -> None:
    imports.for_text_alone()
    request = read_request()
    run = Run(request, needs_weights=False)
    with open_endpoint(request, run.tokenizer, run.plan.response_lengths) as endpoint:
        model = endpoint.dialect.model
        run.details |= {
            "served_model": model,
            "endpoint_check": check_latency(endpoint, run.tokenizer),
        }
        completed = measure(run, endpoint, _end_ids(run), conditions=model)
    endpoint.require_agreeing_counts()
    _describe(endpoint, run)
    if not request["server_command"]:
        run.warnings.append(f"it measured {model}, which was then at {request['endpoint_url']}")
    run.conclude(completed, "endpoint", "int32")


def _end_ids(run: Run) -> list[int]:
    ids = [run.tokenizer.eos_token_id]
    with suppress(OSError, ValueError, LookupError):
        more = json.loads((run.model_path / "generation_config.json").read_bytes())["eos_token_id"]
        ids += more if isinstance(more, list) else [more]
    return ids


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
        run.departures.append(f"the server reused {counts['reused']} prompt tokens from its cache")
