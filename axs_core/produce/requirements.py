"""Checks pip requirements against package versions.

This module is slow to import, so it is loaded only for recipes that have requirements.
"""

from __future__ import annotations

from importlib import metadata

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name


def applicable(requirements: list[str]) -> list[Requirement]:
    return [r for r in map(Requirement, requirements) if not r.marker or r.marker.evaluate()]


def names_of(requirements: list[str]) -> set[str]:
    return {canonicalize_name(Requirement(text).name) for text in requirements}


def pin_requirements(versions: dict[str, str], requirements: list[str]) -> list[str]:
    """Pin each requirement to its locked version, if the recipe allows that version.

    A local suffix such as +cpu is dropped, so any build of the version will do.
    """
    pinned = []
    for text in requirements:
        requirement = Requirement(text)
        version = versions.get(canonicalize_name(requirement.name))
        if version and not requirement.url and requirement.specifier.contains(version, True):
            requirement.specifier = SpecifierSet(f"=={version.partition('+')[0]}")
            text = str(requirement)
        pinned.append(text)
    return pinned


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
        # A version number does not show which extras are installed, or from which URL.
        if requirement.url or requirement.extras or name not in installed:
            return None
        if not requirement.specifier.contains(installed[name], prereleases=True):
            return None
        packages[name] = installed[name]
    return packages
