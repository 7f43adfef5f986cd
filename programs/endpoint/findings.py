"""What a user should know about the figures that an endpoint gave."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from programs.endpoint.parameters import ClientRequest
from programs.endpoint.system import Endpoint
from programs.llm.system import Prompt


@dataclass
class Findings:
    values: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    departures: list[str] = field(default_factory=list)  # From MLPerf's rules.
    invalid_because: list[str] = field(default_factory=list)
    is_client_limited: bool = False


def findings_of(
    endpoint: Endpoint, request: ClientRequest, prompts: list[Prompt], are_latencies_figures: bool
) -> Findings:
    found, counts = Findings(), endpoint.accounts.counts
    found.values = {
        "retokenised_samples": counts["retokenised"],
        "token_counts": {
            "samples": counts["checked"],
            "ours": counts["ours"],
            "server": counts["theirs"],
        },
    }
    _on_tokens(found, endpoint)
    _on_prompts(found, endpoint, prompts)
    if endpoint.is_timed:
        _on_timing(found, endpoint, request, are_latencies_figures)
    return found


def _on_tokens(found: Findings, endpoint: Endpoint) -> None:
    counts, warnings = endpoint.accounts.counts, found.warnings
    if counts["retokenised"]:
        warnings.append(
            f"{counts['retokenised']} of {counts['samples']} responses came without all their "
            "token ids, and were re-tokenised from their text"
        )
    if not counts["checked"]:
        warnings.append("the server gave no token counts, so ours are unchecked")
    elif counts["ours"] != counts["theirs"]:
        warnings.append(f"the server counted {counts['theirs']} tokens, and axs {counts['ours']}")
    if counts["reasoned"] and not endpoint.is_timed:
        warnings.append(
            f"{counts['reasoned']} responses hold reasoning or tool calls, which are scored too"
        )


def _on_prompts(found: Findings, endpoint: Endpoint, prompts: list[Prompt]) -> None:
    dialect, counts = endpoint.dialect, endpoint.accounts.counts
    if dialect.api == "chat" and (bare := sum(not prompt.messages for prompt in prompts)):
        wrapped = f"the server put its chat template round {bare} prompts that were whole already"
        found.warnings.append(f"{wrapped}; api=completions sends them as they are")
        found.departures.append(wrapped)
    elif counts["other_template"]:
        found.warnings.append("the server's chat template gives other prompts than the tokenizer's")
    elif dialect.api != "chat" and not dialect.takes_ids:
        found.warnings.append("the server takes no token ids, so it tokenised the prompts itself")
    if "seed" in dialect.refused and prompts[0].sampling:
        found.warnings.append("the server takes no seed, so its samples cannot be repeated")
    if counts["reused"]:
        reuse = f"the server reused {counts['reused']} prompt tokens from its cache"
        found.departures.append(reuse)
        found.warnings += [f"{reuse}, which flatters its speed"] if endpoint.is_timed else []


def _on_timing(
    found: Findings, endpoint: Endpoint, request: ClientRequest, are_latencies_figures: bool
) -> None:
    samples, counts = endpoint.accounts.counts["samples"], endpoint.accounts.counts
    found.values["client"] = endpoint.watch.summary()
    if distortion := endpoint.watch.distortion(are_latencies_figures):
        found.invalid_because.append(distortion)
    # Below axs's own ceiling, a server that left many requests waiting would have taken no more.
    would_take_more = are_latencies_figures or endpoint.most_generating >= 0.9 * endpoint.most_open
    is_held_back = bool(endpoint.held_back and (request["concurrency"] or would_take_more))
    if is_held_back:
        cure = (
            "Raise it, or leave it out"
            if request["concurrency"]
            else "Give concurrency=, or raise `ulimit -Hn`"
        )
        found.warnings.append(
            f"a concurrency of {endpoint.most_open} held {endpoint.held_back} requests back, so "
            f"the figures describe that limit, and not the server. {cure}"
        )
    found.is_client_limited = is_held_back or bool(distortion)
    if are_latencies_figures and endpoint.bundled > samples / 10:
        found.warnings.append(
            f"in {endpoint.bundled} of {samples} responses several tokens arrived at once, as "
            "behind a buffering proxy, so TTFT may be too high and TPOT too low"
        )
    if counts["reported_late"] > samples / 10:
        found.warnings.append(
            "the server tells late that a response has ended, and gives no ids that would show it, "
            "so latencies include that wait"
        )
