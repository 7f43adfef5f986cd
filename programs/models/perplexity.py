"""Perplexity through a sliding window. Every token but the first is scored exactly once."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING

from programs import imports
from programs.figures import figure
from programs.inputs import path_at_hand, require_content
from programs.models.check import check_model, context_of
from programs.models.opening import open_model
from programs.models.requests import EvaluationRequest
from programs.models.texts import read_lines, read_text, refuse_unkeyed_json
from programs.models.token_files import holds_token_ids, read_token_ids
from programs.protocol import (
    Failure,
    ProgressMeter,
    read_request,
    read_request_to_check,
    write_result,
)
from programs.sut.gpus import made_on_cpu

if TYPE_CHECKING:
    from transformers import PreTrainedModel

TOKENS_FILE = "tokens.jsonl"
_BINS = 15


class PerplexityRequest(EvaluationRequest):
    text_path: str
    text_key: str | None
    token_dtype: str | None
    batch_size: int | None
    window: int
    stride: int | None
    max_tokens: int | None


def main() -> None:
    if sys.argv[1:] == ["check"]:
        request: PerplexityRequest = read_request_to_check()
        check_model(request)
        _stride(request, path_at_hand(request, "model", "model_path"))
        _check_text(request)
        return
    request = read_request()
    imports.for_running(Path(request["model"]["path"]))
    stride = _stride(request, Path(request["model"]["path"]))
    model, tokenizer, device = open_model(request)
    if holds_token_ids(path := Path(request["text_path"])):
        vocabulary = model.get_input_embeddings().num_embeddings
        ids = read_token_ids(path, request["token_dtype"], vocabulary, request["max_tokens"])
    else:
        ids = tokenizer(_text(request), verbose=False)["input_ids"][: request["max_tokens"]]
    if len(ids) < 2:
        raise Failure(f"{request['text_path']} has fewer than two tokens.")
    meter, scores = ProgressMeter(len(ids) - 1, "tokens"), []
    spans = windows(len(ids), request["window"], stride)
    # Only windows of one length share a batch, so that none is padded.
    for (_, count), alike in groupby(spans, lambda span: (span[2] - span[0], span[2] - span[1])):
        while batch := [ids[a:z] for a, _, z in islice(alike, request["batch_size"] or 1)]:
            scores += score_windows(model, batch, count)
            meter.update(len(scores))
    with open(TOKENS_FILE, "w", encoding="utf-8") as file:
        for token, (nll, confidence, is_right) in zip(ids[1:], scores, strict=True):
            record = {"token": token, "nll": nll, "confidence": confidence, "top1": is_right}
            print(json.dumps(record), file=file)

    nll = math.fsum(score[0] for score in scores) / len(scores)
    values = {
        "perplexity": math.exp(nll),
        "token_nll": nll,
        "calibration_error": calibration_error([score[1:] for score in scores]),
        "top1_accuracy": sum(score[2] for score in scores) / len(scores),
        "token_count": len(scores),
    }
    figures = figure(
        "perplexity", values["perplexity"], "lower", tolerance=0.01, chart="Perplexity"
    )
    figures += figure("token_nll", nll, "lower", tolerance=0.01)
    figures += figure("calibration_error", values["calibration_error"], "lower")
    figures += figure("token_count", len(scores), "neither", tolerance=0)
    write_result(values | {"device": device, "figures": figures}, made_on_cpu(request["device"]))


def windows(length: int, window: int, stride: int) -> Iterator[tuple[int, int, int]]:
    """Yield each window's start, its first unscored token, and its end."""
    start, first = 0, 1
    while first < length:
        end = min(start + window, length)
        yield start, first, end
        start, first = start + stride, end


def score_windows(
    model: PreTrainedModel, rows: list[list[int]], count: int
) -> list[tuple[float, float, bool]]:
    """Score the last `count` tokens of each window.

    Each gets its NLL, the top prediction's probability, and whether that prediction was right.
    """
    import torch

    with torch.no_grad():  # torchao cannot index int8 experts in inference mode.
        inputs = torch.tensor(rows, device=model.device)
        labels = inputs.clone()
        labels[:, :-count] = -100
        output = model(inputs, labels=labels, use_cache=False)
        logged = output.logits[:, -count - 1 : -1].flatten(0, 1).float().log_softmax(-1)
        targets = inputs[:, -count:].flatten().to(logged.device)
        nlls, best = -logged.gather(1, targets[:, None])[:, 0], logged.max(-1)
    ours, theirs = nlls.mean().item(), output.loss.item()
    if not math.isclose(ours, theirs, rel_tol=1e-3, abs_tol=1e-4):
        raise Failure(
            f"a window's NLL is {ours}, but transformers' loss is {theirs}. Try dtype=float32."
        )
    columns = nlls, best.values.exp(), best.indices == targets
    return list(zip(*(column.tolist() for column in columns), strict=True))


def calibration_error(guesses: list[tuple[float, bool]]) -> float:
    """The expected gap between confidence and accuracy, over bins of equal width."""
    gaps = [0.0] * _BINS
    for confidence, is_right in guesses:
        gaps[min(int(confidence * _BINS), _BINS - 1)] += is_right - confidence
    return sum(map(abs, gaps)) / len(guesses)


def _stride(request: PerplexityRequest, model: Path | None) -> int:
    window = request["window"]
    if model and window > (context := context_of(model)):
        raise Failure(
            f"window={window} is too large: the model's context is {context}. Give a smaller "
            "window."
        )
    stride = request["stride"] or window // 2
    if stride >= window:
        raise Failure(f"stride must be below window={window}, or some tokens have no context.")
    return stride


def _check_text(request: PerplexityRequest) -> None:
    path = Path(request["text_path"])
    if request["token_dtype"] and path.suffix.lower() != ".bin":
        raise Failure("token_dtype is for a .bin file of token ids. Leave it out.")
    if not holds_token_ids(path):
        _text(request)
    elif request["text_key"]:
        raise Failure(f"{path} holds token ids, so text_key does not apply. Leave it out.")
    else:
        require_content(path)


def _text(request: PerplexityRequest) -> str:
    path = Path(request["text_path"])
    if request["text_key"]:
        return "\n\n".join(read_lines(path, request["text_key"]))
    refuse_unkeyed_json(path)
    return read_text(path)
