"""Tells when the model of a closed submission is plainly not the benchmark's own."""

from __future__ import annotations

from programs.benchmark.task import Task, plain_name
from programs.fetch.tokenizer_files import read_json_object
from programs.inputs import path_at_hand
from programs.protocol import Request


def model_faults(request: Request, task: Task) -> list[str]:
    """Quantised copies are allowed, so this goes by the model's shape, or else by its name."""
    if not task.architecture or request["profile"] == "demo":
        return []
    official = next(iter(task.scenarios.values())).loadgen_name or task.name
    official = official.removesuffix("-edge")
    folder = path_at_hand(request, "model", "model_path")
    if folder and (folder / "config.json").is_file():
        config = read_json_object(folder / "config.json")
        differences = [
            f"{key} is {config[key]}, not {value}"
            for key, value in task.architecture.items()
            if config.get(key, value) != value
        ]
        if differences:
            return [f"the closed division needs {official}, but the model's {differences[0]}"]
    elif (name := request["hf_model"]) and plain_name(official) not in plain_name(name):
        return [
            f"the closed division needs {official}, not {name} (give a renamed copy of {official} "
            "as model_path=)"
        ]
    return []
