"""Scores a log with MLCommons' own `evaluate-accuracy.py`, unedited.

It is spared three downloads: punkt has to be there already, `npx tsc` is the installed tsc, and the
ROUGE script that `evaluate` would fetch is replaced by the same calls of rouge-score.
"""

from __future__ import annotations

import ast
import contextlib
import io
import os
import re
import runpy
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from programs.benchmark.pickles import write_frame
from programs.benchmark.rows import Row
from programs.benchmark.task import Task
from programs.benchmark.task_reader import task_of
from programs.protocol import Failure, Need, read_request, write_result
from programs.scoring import mbxp, rouge
from programs.scoring.metrics import answers_for, obstacles_to_scoring
from programs.scoring.score import ScoreRequest, read_log_and_rows, verdict_on
from programs.scoring.verdict import accuracy_figures

SCRIPT = "evaluate-accuracy.py"


class ReferenceScoreRequest(ScoreRequest):
    inference: Need
    mxeval: Need | None


def main() -> None:
    request: ReferenceScoreRequest = read_request()
    task, log = task_of(request), Path(request["accuracy_log_path"])
    assert task.reference_program is not None
    script = task.reference_program.script_in(request["inference"]["path"], SCRIPT)
    responses, rows = read_log_and_rows(request, task)
    _refuse_what_it_gets_wrong([rows[number] for number in responses.tokens], task)

    with tempfile.TemporaryDirectory() as scratch:
        # Written afresh, since the script would unpickle whatever it is given.
        write_frame([{"input": ""} | row for row in rows], Path(scratch, "rows.pkl"))
        arguments = [
            *("--checkpoint-path", request["tokenizer"]["path"], "--dtype", responses.dtype),
            *("--mlperf-accuracy-file", str(log), "--dataset-file", f"{scratch}/rows.pkl"),
            *(
                ["--n_workers", str(request["workers"] or mbxp.cores())]
                if request["mxeval"]
                else []
            ),
        ]
        _surround(Path(scratch), request)
        printed = _run_script(script, arguments, scratch)
    Path("accuracy.txt").write_text(printed, encoding="utf-8")
    last_line = printed.strip().rpartition("\n")[2]
    scores = ast.literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", last_line))
    verdict = verdict_on(scores, request, task, rows, len(responses.tokens))
    result = {"accuracy_dict": scores, "accuracy_verdict": verdict, "log_dtype": responses.dtype}
    write_result(result | {"figures": accuracy_figures(scores, verdict)})


def _refuse_what_it_gets_wrong(rows: list[Row], task: Task) -> None:
    if rouge.sentence_splitter()[1]:
        raise Failure(f"the official scorer needs punkt. {rouge.PUNKT_CURE}.")
    if any(use.name == "gsm8k" and not answers_for(use, task, rows) for use in task.metrics):
        raise Failure(
            "the official scorer divides by the number of GSM8K rows, and there are none."
        )
    if problems := [text for some in obstacles_to_scoring(task, rows).values() for text in some]:
        raise Failure(
            f"the official scorer would count right answers as wrong: {' '.join(problems)}"
        )


def _surround(scratch: Path, request: ReferenceScoreRequest) -> None:
    import nltk

    nltk.download = lambda *_, **__: True
    sys.modules["evaluate"] = SimpleNamespace(load=lambda _: SimpleNamespace(compute=_rouge))  # type: ignore[assignment]
    npx = scratch / "npx"
    npx.write_text('#!/bin/sh\nexec "$@"\n')
    npx.chmod(0o755)
    os.environ["NODE_PATH"] = os.pathsep.join(mbxp.node_paths())
    os.environ["PATH"] = f"{scratch}{os.pathsep}{os.environ['PATH']}"
    if request["mxeval"]:
        # A copy, since it writes each program beside its own source.
        shutil.copytree(Path(request["mxeval"]["path"], "mxeval"), scratch / "mxeval")
        sys.path.insert(0, str(scratch))


def _rouge(predictions: list[str], references: list[str], **_: Any) -> dict[str, list[float]]:
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(list(rouge.NAMES), use_stemmer=True)
    scores = list(map(scorer.score, references, predictions))
    return {name: [score[name].fmeasure for score in scores] for name in rouge.NAMES}


def _run_script(script: Path, arguments: list[str], folder: str) -> str:
    sys.dont_write_bytecode = True  # The checkout is an input, and must not change.
    sys.path.insert(0, str(script.parent))
    sys.argv = [str(script), *arguments]
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(script), run_name="__main__")
    return printed.getvalue()
