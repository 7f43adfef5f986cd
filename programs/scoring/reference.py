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

from programs.mlperf.datasets import Row, read_rows
from programs.mlperf.pickles import write_frame
from programs.mlperf.run_reference import script_in
from programs.mlperf.tasks import GSM8K, TASKS
from programs.protocol import Failure, Request, read_request, write_result
from programs.scoring import mbxp, rouge
from programs.scoring.accuracy_log import read_responses
from programs.scoring.score import require_matching_rows
from programs.scoring.verdict import accuracy_figures, judge


def main() -> None:
    request = read_request()
    task, log = TASKS[request["task"]], Path(request["accuracy_log_path"])
    script = script_in(request["inference"]["path"], task.name, "evaluate-accuracy.py")
    responses = read_responses(log, request["log_dtype"])
    rows = read_rows(Path(request["dataset_path"]), task, with_prompts=False)
    require_matching_rows(log, responses, rows, task)
    _refuse_what_it_gets_wrong([rows[number] for number in responses.tokens], task.is_mixed)

    with tempfile.TemporaryDirectory() as scratch:
        # Written afresh, since the script would unpickle whatever it is given.
        write_frame([{"input": ""} | row for row in rows], Path(scratch, "rows.pkl"))
        arguments = [
            *("--checkpoint-path", request["tokenizer"]["path"], "--dtype", responses.dtype),
            *("--mlperf-accuracy-file", str(log), "--dataset-file", f"{scratch}/rows.pkl"),
            *(["--n_workers", str(request["workers"] or mbxp.cores())] if task.is_mixed else []),
        ]
        _surround(Path(scratch), request)
        printed = _run_script(script, arguments, scratch)
    Path("accuracy.txt").write_text(printed, encoding="utf-8")
    last_line = printed.strip().rpartition("\n")[2]
    scores = ast.literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", last_line))
    verdict = judge(dict.fromkeys(task.references) | scores, task, len(responses.tokens))
    result = {"accuracy_dict": scores, "accuracy_verdict": verdict, "log_dtype": responses.dtype}
    write_result(result | {"figures": accuracy_figures(scores, verdict)})


def _refuse_what_it_gets_wrong(rows: list[Row], is_mixed: bool) -> None:
    if rouge.sentence_splitter()[1]:
        raise Failure(f"the official scorer needs punkt. {rouge.PUNKT_CURE}.")
    if is_mixed and not any(row["dataset"] == GSM8K for row in rows):
        raise Failure(
            "the official scorer divides by the number of GSM8K rows, and there are none."
        )
    if is_mixed and (problems := mbxp.probe(mbxp.languages_of(rows))):
        raise Failure(
            f"the official scorer would count right answers as wrong: {' '.join(problems.values())}"
        )


def _surround(scratch: Path, request: Request) -> None:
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

    scorer = RougeScorer(list(rouge.METRICS), use_stemmer=True)
    scores = list(map(scorer.score, references, predictions))
    return {name: [score[name].fmeasure for score in scores] for name in rouge.METRICS}


def _run_script(script: Path, arguments: list[str], folder: str) -> str:
    sys.dont_write_bytecode = True  # The checkout is an input, and must not change.
    sys.path.insert(0, str(script.parent))
    sys.argv = [str(script), *arguments]
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(script), run_name="__main__")
    return printed.getvalue()
