"""Finds the Python that has a recipe's requirements, and builds one only if none does."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from importlib import metadata
from typing import TYPE_CHECKING

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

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
    packages: dict[str, str] = field(default_factory=dict)  # Versions of the requirements.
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
    """The running one, else any environment that has them, even if it has more."""
    wanted = [r for r in map(Requirement, requirements) if not r.marker or r.marker.evaluate()]
    if (packages := _satisfied(wanted, _installed_here(wanted))) is not None:
        return Interpreter(packages=packages)
    any_environment = Query(c for c in environment_query([]) if c.key != "requirements")
    for entry in matches(store.work_collection(), any_environment, thorough=False):
        record = provenance_of(entry)
        is_usable = record and entry.is_complete and not damage_of(entry)
        if is_usable and (packages := _satisfied(wanted, entry["packages"])) is not None:
            return Interpreter(entry.call("get_path"), packages, entry)
    return None


def interpreter_for(request: Request, supplier: Supplier) -> Interpreter:
    store = request.store
    requirements = _held_to(pinned_packages(store), request.recipe.spec["requirements"])
    if found := find_interpreter(store, requirements):
        return found
    search = Search(store.work_collection(), environment_query(requirements))
    entry = supplier.ready(search) or supplier.make(search)
    names = {canonicalize_name(Requirement(text).name) for text in requirements}
    packages = {name: version for name, version in entry["packages"].items() if name in names}
    return Interpreter(entry.call("get_path"), packages, entry)


def _held_to(versions: dict[str, str], requirements: list[str]) -> list[str]:
    """Each at its locked version where the recipe allows that, in any build, such as +cpu."""
    held = []
    for text in requirements:
        requirement = Requirement(text)
        version = versions.get(canonicalize_name(requirement.name))
        if version and not requirement.url and requirement.specifier.contains(version, True):
            requirement.specifier = SpecifierSet(f"=={version.partition('+')[0]}")
            text = str(requirement)
        held.append(text)
    return held


def _installed_here(wanted: list[Requirement]) -> dict[str, str]:
    installed = {}
    for requirement in wanted:
        try:
            installed[str(canonicalize_name(requirement.name))] = metadata.version(requirement.name)
        except metadata.PackageNotFoundError:
            continue
    return installed


def _satisfied(wanted: list[Requirement], installed: dict[str, str]) -> dict[str, str] | None:
    packages = {}
    for requirement in wanted:
        name = str(canonicalize_name(requirement.name))
        # A version number cannot vouch for extras or for a particular URL.
        if requirement.url or requirement.extras or name not in installed:
            return None
        if not requirement.specifier.contains(installed[name], prereleases=True):
            return None
        packages[name] = installed[name]
    return packages
