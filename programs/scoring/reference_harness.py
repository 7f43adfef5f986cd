"""Runs MLCommons' scoring script and saves its output in printed.txt.

This file runs standalone, in the sandbox, so it avoids the script's three downloads: punkt must
already be installed, `npx tsc` runs the installed tsc, and direct calls to rouge-score replace the
ROUGE script that `evaluate` would fetch.
"""

from __future__ import annotations

import os
import runpy
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import nltk
from rouge_score.rouge_scorer import RougeScorer
from transformers import AutoTokenizer

_ROUGE = ("rouge1", "rouge2", "rougeL", "rougeLsum")
# The scripts pin transformers 4, which obeys a BPE tokenizer's clean_up_tokenization_spaces.
_AS_IN_VERSION_4 = {"clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output": True}


def main() -> None:
    nltk.download = lambda *_, **__: True
    AutoTokenizer.from_pretrained = partial(AutoTokenizer.from_pretrained, **_AS_IN_VERSION_4)
    evaluate: Any = SimpleNamespace(load=lambda _: SimpleNamespace(compute=_rouge))
    sys.modules["evaluate"] = evaluate
    Path("npx").write_text('#!/bin/sh\nexec "$@"\n')
    Path("npx").chmod(0o755)
    os.environ["PATH"] = f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}"
    del sys.argv[0]
    sys.path.insert(0, os.path.dirname(sys.argv[0]))
    with open("printed.txt", "w", encoding="utf-8") as printed, redirect_stdout(printed):
        runpy.run_path(sys.argv[0], run_name="__main__")


def _rouge(predictions: list[str], references: list[str], **_: object) -> dict[str, list[float]]:
    scores = list(map(RougeScorer(list(_ROUGE), use_stemmer=True).score, references, predictions))
    return {name: [score[name].fmeasure for score in scores] for name in _ROUGE}


if __name__ == "__main__":
    main()
