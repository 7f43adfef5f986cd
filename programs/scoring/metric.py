"""Any metric of Hugging Face's evaluate that takes predictions and references as text."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any, TypedDict

from programs import imports
from programs.fetch.network import keep_hub_libraries_in_bounds
from programs.figures import figure
from programs.protocol import Failure, read_request, write_result


class MetricRequest(TypedDict):
    responses_path: str
    metric: str
    kind: str


def main() -> None:
    imports.for_metrics()
    request: MetricRequest = read_request()
    path, kind = Path(request["responses_path"]), request["kind"]
    try:
        records = map(json.loads, path.read_bytes().splitlines())
        pairs = [(r["response"], r["reference"]) for r in records if r["kind"] in (None, kind)]
    except (OSError, ValueError, LookupError, TypeError):
        raise Failure(f"{path} is not the responses.jsonl of a score.") from None
    if not pairs:
        raise Failure(f"{path} has no {kind} rows. Give another kind=.")
    predictions, references = map(list, zip(*pairs, strict=True))
    try:
        computed = _load(request["metric"]).compute(predictions=predictions, references=references)
    except (ValueError, TypeError) as error:
        raise Failure(f"{request['metric']} cannot score pairs of texts: {_brief(error)}") from None

    scores = json.loads(json.dumps(computed, default=lambda value: value.tolist()))
    figures = [
        listed
        for name, value in scores.items()
        if isinstance(value, int | float) and math.isfinite(value)
        for listed in figure(name, value, tolerance=0.01, chart="Metrics")
    ]
    if not figures:
        raise Failure(f"{request['metric']} gave no single number, but {_brief(scores)}")
    write_result({"scores": scores, "sample_count": len(pairs), "figures": figures})


def _load(metric: str) -> Any:
    keep_hub_libraries_in_bounds()
    import evaluate

    try:
        return evaluate.load(metric, keep_in_memory=True)
    except ImportError as error:
        raise Failure(f"{_brief(error)} Install that beside axs[mlperf].") from None
    except OSError:
        raise Failure(
            f"cannot load the metric {metric}. A name needs the Hugging Face hub, and a folder "
            "needs a script of the folder's own name."
        ) from None


def _brief(subject: object) -> str:
    return " ".join(str(subject).split())[:300]
