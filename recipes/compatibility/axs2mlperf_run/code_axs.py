from __future__ import annotations

import os

from axs_core.kernel import Kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from axs_core.store.entry import Entry


def find_score(scored_task: str, __entry__: Entry) -> Entry | None:
    dataset, tokenizer = _inputs(__entry__)
    if not (dataset and tokenizer):
        __entry__.throw(
            f"the dataset or tokenizer of {__entry__} is missing. Give their paths with "
            "--dataset_path=FILE and --tokenizer_path=FOLDER after `get KEY`. Any figures that "
            "axs2mlperf stored are in `get accuracy_report`, but their token counts may be "
            "doubled, and mbxp too low."
        )
    return _kernel(__entry__).byquery(
        [
            "scored",
            ["task", scored_task],
            ["accuracy_log_path", __entry__.get_path("mlperf_log_accuracy.json")],
            ["dataset_path", dataset],
            ["tokenizer_path", tokenizer],
        ]
    )


def read_performance(__entry__: Entry) -> dict[str, Any]:
    from axs_core.produce.classic.attempt import run_bundled

    request = {"detail_log": __entry__.get_path("mlperf_log_detail.txt")}
    return run_bundled(__entry__, "mlperf.read_performance", request)


def _inputs(run: Entry) -> tuple[str | None, str | None]:
    dataset = run.get("dataset_path")
    if dataset is None:  # Llama 2 runs do not record it.
        dataset = _official_openorca(run)
    tokenizer = run.get("tokenizer_path") or _existing(run.get("model_path"), os.path.isdir)
    return _existing(dataset, os.path.isfile), tokenizer


def _official_openorca(run: Entry) -> str | None:
    name = "open_orca_gpt4_tokenized_llama.sampled_24576.pkl"
    for entry in _kernel(run).all_byquery("downloaded,dataset_name=openorca"):
        for path in (entry.call("get_path"), entry.get_path(name)):
            if entry.is_complete and os.path.isfile(path):
                return str(path)
    return None


def _existing(path: object, test: Callable[[str], bool]) -> str | None:
    return path if isinstance(path, str) and test(path) else None


def _kernel(entry: Entry) -> Kernel:
    kernel = entry.get_kernel()
    assert isinstance(kernel, Kernel)
    return kernel
