"""A task, once its entry has been read. docs/extending.md describes each field."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from programs.entries import Value
from programs.llm.system import Sampling
from programs.protocol import Failure

Bounds = tuple[float | None, float | None]
PLACEHOLDER = re.compile(
    r"\{\{([^{}]+)\}\}|\{(\w(?:[\w -]*\w)?)\}"
)  # {{name}} is a literal {name}.


@dataclass(frozen=True)
class Columns:
    """Their names, in lower case."""

    prompt: tuple[str, ...]  # The first that a row has is taken.
    target: str
    tokens: str | None
    kind: str | None
    system: str
    id: str
    named: tuple[str, ...]  # Of those two, the ones that the task names, which rows must have.


@dataclass(frozen=True)
class Scenario:
    loadgen_name: str | None  # Its name in LoadGen's own mlperf.conf, if it is there.
    limits_ms: dict[str, int]  # By their keys in user.conf.


@dataclass(frozen=True)
class StopText:
    text: str
    kind: str | None
    column: str | None  # It gives a row another text.
    ids: list[int]  # If the tokenizer reads these as the text, only they stop a response.
    is_scored: bool


@dataclass(frozen=True)
class MetricUse:
    name: str
    kind: str | None
    stated: Value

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
                f"there is no {script}. inference_path is a checkout of mlcommons/inference."
            )
        return script


@dataclass(frozen=True)
class Task:
    name: str
    entry: Value
    published_as: str | None
    reference_program: ReferenceProgram | None
    names_a_tokenizer: bool

    sample_count: int | None  # Of its official dataset, if it has one.
    dataset_md5s: tuple[str, ...] | None
    columns: Columns
    kinds: tuple[str, ...]
    requires_target: bool

    prompt: str
    uses_chat_template: bool
    repeats_bos: bool
    max_prompt_tokens: int | None
    min_new_tokens: int
    max_new_tokens: int
    beams: int
    sampling: Sampling | None
    allows_sampling: bool
    stops: tuple[StopText, ...]
    keeps_end_token: bool

    scenarios: dict[str, Scenario]
    measures_tokens: bool

    metrics: tuple[MetricUse, ...]
    references: dict[str, float]
    targets: dict[str, Bounds]
    stated_targets: dict[str, Value]
    reports_tokens: bool
    counts_repeats: bool
    edge: Task | None = None

    @property
    def prompt_columns(self) -> list[str]:
        """Those that the template fills in. `prompt` stands for `columns.prompt`."""
        return [name.lower() for _, name in PLACEHOLDER.findall(self.prompt) if name]

    def in_scenario(self, scenario: str | None) -> Task:
        return self.edge if self.edge and scenario == "SingleStream" else self

    def is_published_dataset(self, path: Path) -> bool:
        if not self.dataset_md5s:
            return False
        with path.open("rb") as file:
            md5 = hashlib.file_digest(file, partial(hashlib.md5, usedforsecurity=False))
        return md5.hexdigest() in self.dataset_md5s
