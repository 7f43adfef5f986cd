"""The user's options for where the points of a sweep run, and with which resources."""

from __future__ import annotations

import re
from dataclasses import dataclass

from axs_core.errors import UsageError
from axs_core.recipe.parameters import Parameter

_FORMS = {
    "jobs": (r"[1-9]\d*", "a whole number above 0"),
    "gpus": (r"\d+", "a whole number"),
    "cpus": (r"[1-9]\d*", "a whole number above 0"),
    "partition": (r"[\w.,-]+", "a partition's name"),
    "time": (r"(\d+-)?\d+(:\d+){0,2}", "minutes, HH:MM:SS or DAYS-HH"),
    "memory": (r"\d+[KMGT]", "a size such as 64G"),
}


@dataclass(frozen=True)
class Executor:
    name: str = "local"
    jobs: int | None = None  # How many run at once. The fields below apply to each job.
    gpus: int | None = None
    cpus: int | None = None
    partition: str | None = None
    time: str | int | None = None
    memory: str | None = None

    def __post_init__(self) -> None:
        is_slurm = self.is_slurm
        for option, (pattern, form) in _FORMS.items():
            if (value := getattr(self, option)) is None:
                continue
            if isinstance(value, bool) or not re.fullmatch(pattern, str(value)):
                raise UsageError(f"--{option} must be {form}, not {value!r}")
            if not is_slurm and option not in ("jobs", "gpus"):
                raise UsageError(f"--{option} applies only to Slurm", "Add --executor=slurm.")

    @property
    def is_slurm(self) -> bool:
        choice = Parameter("--executor", {"choices": ["local", "slurm"]})
        return bool(choice.convert(self.name) == "slurm")
