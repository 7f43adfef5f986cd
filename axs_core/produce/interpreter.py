"""Finds a Python that has a recipe's requirements, or builds an environment if there is none."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from axs_core.language.query import Query
from axs_core.produce.needs import Supplier
from axs_core.recipe.pins import pinned_packages
from axs_core.recipe.request import Request
from axs_core.resolve.damage import damage_of
from axs_core.resolve.matching import matches
from axs_core.resolve.provenance import provenance_of
from axs_core.resolve.search import Search

if TYPE_CHECKING:
    from axs_core.store.entry import Entry
    from axs_core.store.store import Store


@dataclass(frozen=True)
class Interpreter:
    path: str = sys.executable
    packages: dict[str, str] = field(default_factory=dict)  # The version of each requirement.
    entry: Entry | None = None  # The python_env; None for the running interpreter.


def environment_query(requirements: list[str]) -> Query:
    return Query.parse(
        [
            "python_env",
            ["requirements", sorted(set(requirements))],
            ["python_version", f"{sys.version_info.major}.{sys.version_info.minor}"],
        ]
    )


def find_interpreter(store: Store, requirements: list[str]) -> Interpreter | None:
    """Prefer the running interpreter, and then any environment that has all the requirements."""
    if not requirements:
        return Interpreter()
    from axs_core.produce.requirements import applicable, installed_here, satisfied

    wanted = applicable(requirements)
    if (packages := satisfied(wanted, installed_here(wanted))) is not None:
        return Interpreter(packages=packages)
    any_environment = Query(c for c in environment_query([]) if c.key != "requirements")
    for entry in matches(store.work_collection(), any_environment, thorough=False):
        record = provenance_of(entry)
        is_usable = record and entry.is_complete and not damage_of(entry)
        if is_usable and (packages := satisfied(wanted, entry["packages"])) is not None:
            return Interpreter(entry.call("get_path"), packages, entry)
    return None


def interpreter_for(request: Request, supplier: Supplier) -> Interpreter:
    if not request.recipe.spec["requirements"]:
        return Interpreter()
    from axs_core.produce.requirements import names_of, pin_requirements

    store = request.store
    requirements = pin_requirements(pinned_packages(store), request.recipe.spec["requirements"])
    if found := find_interpreter(store, requirements):
        return found
    search = Search(store.work_collection(), environment_query(requirements))
    entry = supplier.ready(search) or supplier.make(search)
    names = names_of(requirements)
    packages = {name: version for name, version in entry["packages"].items() if name in names}
    return Interpreter(entry.call("get_path"), packages, entry)
