"""For a program whose needs depend on what it finds: it asks axs for them as it goes.

Its recipe must have no requirements, so that this interpreter is the one that runs axs.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from typing import Any

from programs.protocol import Failure

Conditions = dict[str, Any]


def axs(*words: str) -> Any:
    done = subprocess.run(
        [sys.executable, "-m", "axs_core", "--json", *words], stdout=subprocess.PIPE, check=False
    )
    if done.returncode:
        raise Failure("a step failed, as told above. What was finished is cached.")
    return json.loads(done.stdout)


def ask(tag: str, conditions: Conditions, *options: str) -> str:
    """The name of the entry that answers, which is made if need be."""
    query = [tag, *([key, value] for key, value in conditions.items() if value is not None)]
    return str(axs("byquery", f"---={json.dumps(query)}", *options, ",", "get_name"))


def ask_for_run(conditions: Conditions) -> str:
    """Only its labels tell what an endpoint was serving, so a run with other labels will not do."""
    name = ask("loadgen_output", conditions)
    if conditions["framework"] != "openai":
        return name
    labels = axs("--quiet", "byname", name, ",", "own_data").get("label", {})
    if any(f"label.{key}" not in conditions for key in labels):
        return ask("loadgen_output", conditions, "--fresh+")
    return name


def values_of(name: str, *keys: str) -> dict[str, Any]:
    return dict(axs("--quiet", "byname", name, ",", "slice", *keys))


def path_of(name: str) -> str:
    return str(axs("--quiet", "byname", name, ",", "get_path"))


def query_text(tag: str, conditions: Conditions) -> str:
    """As a user would type it."""
    words = [tag]
    for key, value in conditions.items():
        if isinstance(value, bool):
            words.append(key + ("+" if value else "-"))
        elif value is not None:
            words.append(
                f'{key}="{value}"' if re.search(r"[,\s]", str(value)) else f"{key}={value}"
            )
    return ",".join(words)
