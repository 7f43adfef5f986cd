"""Sends a run's prompts to a system under LoadGen. An accuracy run keeps a journal."""

from __future__ import annotations

from collections import Counter
from functools import partial

from programs.benchmark.prompts import response_of
from programs.llm.system import System
from programs.mlperf.harness import Harness, load_settings
from programs.mlperf.journal import Journaled
from programs.mlperf.misses import Misses
from programs.mlperf.run import Run


def measure(
    run: Run,
    system: System,
    eos_ids: list[int],
    conditions: object,
    counts: Counter[str] | None = None,
) -> int:
    """Return the number of completed samples. A journal with other `conditions` is ignored."""
    plan = run.plan
    if plan.is_accuracy:
        system = journal = Journaled(system, run.prompts, [conditions, plan.max_new_tokens], counts)
        run.resumed_rows = len(journal.restored)
    finish = partial(response_of, task=plan.task, end_ids={*eos_ids, run.tokenizer.unk_token_id})
    # A run with a set duration may issue more samples than planned, and finishes its last pass.
    most_samples = plan.samples if plan.is_exact else round(1.1 * plan.samples) + plan.rows
    misses = Misses(plan.limits_s, most_samples) if plan.stops_when_invalid else None
    harness = Harness(system, run.prompts, finish, plan.audit_file, misses)
    harness.run(load_settings(plan), plan.samples, run.resumed_rows)
    run.stopped_because = harness.stopped_because
    return harness.completed
