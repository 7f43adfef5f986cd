"""A task, once its entry has been read. docs/extending.md describes each field."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from programs.entries import Value
from programs.figures import Direction
from programs.llm.system import Sampling
from programs.protocol import Failure

COUNTS = ("gen_len", "gen_num", "gen_tok_len", "tokens_per_sample", "num-samples")
TOTALS = tuple(name for name in COUNTS if name != "tokens_per_sample")
COMPLIANCE_TESTS = ("TEST06", "TEST07", "TEST09")
# How a second response to a row is treated: ignored, counted in gen_num, or also scored.
REPEATED_SAMPLES = ("ignored", "counted", "scored")
Bounds = tuple[float | None, float | None]
# {name} is replaced with a column's value, and {{name}} is a literal {name}.
PLACEHOLDER = re.compile(r"\{\{([^{}]+)\}\}|\{(\w(?:[\w -]*\w)?)\}")


def plain_name(model: str) -> str:
    """A model's name without case or punctuation, so that llama3_1-8b equals Llama-3.1-8B."""
    return re.sub(r"[^a-z0-9]", "", model.lower())


@dataclass(frozen=True)
class Columns:
    """The names of a dataset's columns, in lower case."""

    prompt: tuple[str, ...]  # Alternatives: the first one that a row has is used.
    target: str
    tokens: tuple[str, ...]
    kind: str | None
    system: str
    id: str
    # The system and id columns that the task names explicitly. Every row must have them.
    named: tuple[str, ...]


@dataclass(frozen=True)
class Scenario:
    loadgen_name: str | None  # Its name in LoadGen's own mlperf.conf, if it is there.
    limits_ms: dict[str, int]  # Latency limits, keyed by their names in user.conf.
    allows_speculation: bool = False


@dataclass(frozen=True)
class StopText:
    text: str
    kind: str | None
    column: str | None  # A column that overrides `text` for its row.
    ids: list[int]  # If these ids decode to `text`, only this exact sequence stops a response.
    is_scored: bool


@dataclass(frozen=True)
class MetricUse:
    name: str
    kind: str | None
    stated: Value
    # A combined score, which averages this metric's rows with other metrics' rows.
    into: str | None = None

    @property
    def is_users(self) -> bool:
        return ".py" in self.name or ":" in self.name


@dataclass(frozen=True)
class ReferenceProgram:
    """MLCommons' own programs for the task, and their quirks."""

    folder: str
    dtype: str | None
    tokenizes_text: bool
    offline_prompt_tokens: int | None
    server_drops_first_token: bool

    def script_in(self, checkout: str | Path, name: str) -> Path:
        script = Path(checkout, self.folder, name)
        if not script.is_file():
            raise Failure(
                f"there is no {script}. inference_path must be a checkout of mlcommons/inference."
            )
        return script


@dataclass(frozen=True)
class Task:
    name: str
    entry: Value
    published_as: str | None
    reference_program: ReferenceProgram | None
    names_a_tokenizer: bool
    # The model's parameter count, used to predict memory use before the download.
    weight_count: int | None
    quantized_weights: dict[str, int]  # How many of them are stored with each `quant_method`.
    architecture: dict[str, int]  # Values of its config.json, which no quantisation changes.

    sample_count: int | None  # The size of the official dataset, if the task has one.
    dataset_md5s: tuple[str, ...] | None
    columns: Columns
    kinds: tuple[str, ...]
    kind_is_substring: bool
    requires_target: bool

    prompt: str
    uses_chat_template: bool
    is_harmony: bool
    repeats_bos: bool
    max_prompt_tokens: int | None
    min_new_tokens: int
    max_new_tokens: int
    demo_max_new_tokens: int | None
    beams: int
    sampling: Sampling | None
    allows_sampling: bool
    stops: tuple[StopText, ...]
    keeps_end_token: bool

    scenarios: dict[str, Scenario]
    measures_tokens: bool

    # Whether scoring obeys the tokenizer's clean_up_tokenization_spaces, as transformers 4 did.
    cleans_up_spaces: bool
    metrics: tuple[MetricUse, ...]
    references: dict[str, float]
    targets: dict[str, Bounds]
    stated_targets: dict[str, Value]
    better: dict[str, Direction]  # By the name of a score.
    stated_directions: dict[str, Value]
    counts: tuple[str, ...]  # The counts that accuracy_dict lists after the scores.
    decimals: dict[str, int]
    repeats: dict[str, int]  # How many times each question appears, by the row's kind.
    repeated_samples: str  # One of REPEATED_SAMPLES.

    # Variants of the task for the edge category, performance runs and each compliance test.
    edge: Task | None = None
    performance: Task | None = None
    compliance: dict[str, Task] = field(default_factory=dict)

    @property
    def prompt_columns(self) -> list[str]:
        """The columns that the prompt template uses. `prompt` stands for `columns.prompt`."""
        return [name.lower() for _, name in PLACEHOLDER.findall(self.prompt) if name]

    @property
    def named_scores(self) -> dict[str, Value]:
        """Where the task names each score, so that a misspelt name can be reported."""
        return self.stated_directions | self.stated_targets

    def in_category(self, category: str | None, scenario: str | None = None) -> Task:
        """Return the category's variant of the task. SingleStream defaults to edge."""
        if category == "edge" and self.edge is None:
            raise Failure(f"task={self.name} has no edge category. Leave category out.")
        is_edge = category == "edge" or (category is None and scenario == "SingleStream")
        return self.edge if self.edge and is_edge else self

    def in_mode(self, mode: str, compliance_test: str | None = None) -> Task:
        if compliance_test and compliance_test in self.compliance:
            return self.compliance[compliance_test]
        if compliance_test not in (None, "TEST06"):  # TEST06 needs no task settings.
            tests = " and ".join(self.compliance) or "none"
            raise Failure(
                f"task={self.name} has no {compliance_test}. Its compliance tests are: {tests}."
            )
        return self.performance if self.performance and mode == "PerformanceOnly" else self
