from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def find_score(task: str, loadgen_mode: str, __entry__: Any, scorer: str = "axs") -> Any:
    """The entry that scores this run's log. The run itself never changes."""
    run = __entry__
    if loadgen_mode != "AccuracyOnly":
        run.throw("a PerformanceOnly run logs no responses. Ask with loadgen_mode=AccuracyOnly.")
    if not run.is_complete:
        run.throw(f"{run} was never finished, so it has no score.")
    checkouts = (
        run.slice("inference_path", "mxeval_path", safe=True) if scorer == "reference" else {}
    )
    return run.get_kernel().byquery(
        [
            "scored",
            ["scorer", scorer],
            *([name, path] for name, path in checkouts.items() if path),
            ["task", task],
            "loadgen_scenario=SingleStream" if run["loadgen_scenario"] == "SingleStream" else None,
            "targets-" if run.own_data().get("targets_apply") is False else None,
            *([key, run[key]] for key in ["target_rows"] if key in run.own_data()),
            ["accuracy_log_path", run.get_path("mlperf_log_accuracy.json")],
            ["dataset_path", run.get_path("dataset.pkl")],
            ["tokenizer_path", run.get_path("tokenizer")],
        ]
    )


def find_responses(loadgen_mode: str, __entry__: Any) -> str | None:
    """The file that holds each row's text."""
    is_scored = loadgen_mode == "AccuracyOnly" and __entry__.get("scorer", "axs") == "axs"
    return str(__entry__["score"].get_path("responses.jsonl")) if is_scored else None


def find_scores(__entry__: Any) -> Any:
    """Those that exist already. They travel with the run, since scoring takes heavy packages."""
    log = __entry__.get_path("mlperf_log_accuracy.json")
    scores = __entry__.get_kernel().all_byquery(["scored", ["accuracy_log_path", log]])
    return [score for score in scores if score.is_complete]


def metric(name: str, __entry__: Any, kind: str | None = None) -> Any:
    """The scores of one of evaluate's metrics, by its name or path."""
    score = __entry__.call("find_score", [], {"scorer": "axs"})
    query = ["evaluated", ["responses_path", score.get_path("responses.jsonl")], ["metric", name]]
    return __entry__.get_kernel().byquery([*query, kind and ["kind", kind]])["scores"]
