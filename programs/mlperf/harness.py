"""Runs a system under LoadGen.

LoadGen cannot be stopped, and crashes if a callback raises. So it gets a thread of its own, its
callbacks only queue the samples, and the system works on the main thread. Any exception there ends
the process at once (see `protocol.abort`).
"""

from __future__ import annotations

import queue
import threading
from array import array
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import mlperf_loadgen as loadgen

from programs.llm.system import Prompt, System
from programs.mlperf.misses import Misses
from programs.mlperf.settings import USER_CONF, Plan
from programs.protocol import Failure, ProgressMeter, abort

Sample = tuple[int, int]  # LoadGen's sample id, and the dataset row.
# The user.conf keys whose TestSettings attribute has a different name or is not in nanoseconds.
_SETTINGS = {
    "target_latency": ("server_target_latency_ns", 10**6),
    "use_token_latencies": ("use_token_latencies", 1),
}


def load_settings(plan: Plan) -> loadgen.TestSettings:
    """Read user.conf from the working directory. LoadGen allows this only once per process."""
    settings = loadgen.TestSettings()
    settings.scenario = getattr(loadgen.TestScenario, plan.loadgen_scenario)
    if status := settings.FromConfig(USER_CONF, plan.loadgen_name, plan.loadgen_scenario):
        raise Failure(f"LoadGen rejected {USER_CONF} with status {status}.")
    for key, value in plan.implied_conf.items():
        attribute, factor = _SETTINGS.get(key, (key, 10**6))
        if key not in plan.conf and getattr(settings, attribute) != value * factor:
            raise Failure(
                f"LoadGen's built-in {key} for {plan.loadgen_name} differs from the task's. "
                f"Remove loadgen_name from {plan.task.entry.file}."
            )
    settings.mode = getattr(loadgen.TestMode, plan.mode)
    for name, seed in plan.seeds.items():  # LoadGen ignores seeds in user.conf.
        setattr(settings, name, seed)
    return settings


class Harness:
    def __init__(
        self,
        system: System,
        prompts: list[Prompt],
        finish: Callable[[list[int]], list[int]],
        audit_file: str = "",
        misses: Misses | None = None,
    ) -> None:
        """`finish` turns the generated tokens into the response. Callbacks may use any thread.

        With `misses`, `run` returns as soon as the run cannot be VALID, and leaves LoadGen waiting.
        """
        self._misses = misses
        self.stopped_because: str | None = None
        self._system = system
        self._prompts = prompts
        self._finish = finish
        self._arrivals: queue.SimpleQueue[list[Sample] | None] = queue.SimpleQueue()
        self._audit_file = audit_file
        self._counting = threading.Lock()
        self.completed = 0

    def run(self, settings: loadgen.TestSettings, expected_samples: int, restored: int = 0) -> None:
        """`restored` samples come from the journal, so the estimate of time left ignores them."""
        thread = threading.Thread(target=self._run_loadgen, args=(settings,), daemon=True)
        meter = ProgressMeter(expected_samples, "samples", done=restored)
        tokens_before = self._system.generated_tokens
        thread.start()
        while self._admit_arrivals():
            if self._misses and (cause := self._misses.verdict()):
                self.stopped_because = cause
                return
            if not self._system.is_idle:
                self._system.step()
            rate = (self._system.generated_tokens - tokens_before) / meter.elapsed
            meter.update(self.completed, f"{rate:.1f} tokens/s")
        thread.join()

    def _admit_arrivals(self) -> bool:
        """Submit the queued samples. Return False once LoadGen has finished."""
        try:
            samples = self._arrivals.get(block=self._system.is_idle, timeout=1)
            while samples is not None:
                self._submit(samples)
                samples = self._arrivals.get_nowait()
        except queue.Empty:
            return True
        return False

    def _submit(self, samples: list[Sample]) -> None:
        """Submit long prompts first, to avoid a slow tail. MLPerf allows sorting within a pass."""
        for one_pass in passes_in(samples):
            for sample_id, row in sorted(one_pass, key=self._prompt_length, reverse=True):
                self._system.submit(
                    self._prompts[row],
                    partial(self._report_first_token, sample_id),
                    partial(self._report_finish, sample_id),
                )

    def _prompt_length(self, sample: Sample) -> int:
        return len(self._prompts[sample[1]].tokens)

    def _report_first_token(self, sample_id: int, tokens: list[int]) -> None:
        if self._misses:
            self._misses.on_first_token(sample_id)
        # LoadGen reads a first token even in Offline, and hardened builds abort if there is none.
        _respond(loadgen.FirstTokenComplete, sample_id, tokens)

    def _report_finish(self, sample_id: int, tokens: list[int]) -> None:
        with self._counting:
            self.completed += 1
        response = self._finish(tokens)
        if self._misses:
            self._misses.on_finish(sample_id, len(response))
        _respond(loadgen.QuerySamplesComplete, sample_id, response)

    def _issue(self, samples: list[loadgen.QuerySample]) -> None:
        try:
            if self._misses:
                for sample in samples:
                    self._misses.on_issue(sample.id)
            self._arrivals.put([(sample.id, sample.index) for sample in samples])
        except BaseException as error:
            abort(error)

    def _run_loadgen(self, settings: loadgen.TestSettings) -> None:
        try:
            rows = len(self._prompts)
            sut = loadgen.ConstructSUT(self._issue, lambda: None)
            qsl = loadgen.ConstructQSL(rows, rows, lambda _: None, lambda _: None)
            logging = loadgen.LogSettings()
            logging.log_output.outdir = "."
            logging.log_output.copy_summary_to_stdout = False
            logging.enable_trace = False
            # An empty name keeps a stray audit.config from changing the run.
            loadgen.StartTestWithLogSettings(sut, qsl, settings, logging, self._audit_file)
            loadgen.DestroyQSL(qsl)
            loadgen.DestroySUT(sut)
            self._arrivals.put(None)
        except BaseException as error:
            abort(error)


def passes_in(samples: list[Sample]) -> Iterator[Iterable[Sample]]:
    """Split the samples into passes over the dataset. A repeated row starts a new pass."""
    by_row: dict[int, Sample] = {}
    for sample in samples:
        if sample[1] in by_row:
            yield by_row.values()
            by_row = {}
        by_row[sample[1]] = sample
    yield by_row.values()


def _respond(
    complete: Callable[[list[loadgen.QuerySampleResponse]], None], sample_id: int, tokens: list[int]
) -> None:
    data = array("i", tokens)  # int32. It must stay alive until LoadGen has copied it.
    address, count = data.buffer_info()
    complete([loadgen.QuerySampleResponse(sample_id, address, count * data.itemsize, count)])
