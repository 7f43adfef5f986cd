"""Pip requirements against versions. It is slow to import, so only recipes with some load it."""

from __future__ import annotations

from importlib import metadata

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name


def that_apply(requirements: list[str]) -> list[Requirement]:
    return [r for r in map(Requirement, requirements) if not r.marker or r.marker.evaluate()]


def names_of(requirements: list[str]) -> set[str]:
    return {canonicalize_name(Requirement(text).name) for text in requirements}


def held_to(versions: dict[str, str], requirements: list[str]) -> list[str]:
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


def installed_here(wanted: list[Requirement]) -> dict[str, str]:
    installed = {}
    for requirement in wanted:
        try:
            installed[str(canonicalize_name(requirement.name))] = metadata.version(requirement.name)
        except metadata.PackageNotFoundError:
            continue
    return installed


def satisfied(wanted: list[Requirement], installed: dict[str, str]) -> dict[str, str] | None:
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
