"""Each bundled recipe gives its program every key that the program's request type requires.

mypy checks the programs against those types, and cannot see the recipes.
"""

import re
from importlib import import_module

import pytest
from golden.recipes import BUNDLED, program_of
from sources import SOURCES

from axs_core.language.query import Query

MODULES = {recipe: f"programs.{program_of(spec)}" for recipe, spec in BUNDLED.items()}


@pytest.mark.parametrize("recipe", [r for r in BUNDLED if "read_request" in SOURCES[MODULES[r]]])
def test_a_recipe_gives_what_its_program_requires(recipe):
    spec, module = BUNDLED[recipe], MODULES[recipe]
    name = re.search(r"request: (\w+)", SOURCES[module].partition("def main(")[2])[1]
    keys = getattr(import_module(module), name).__annotations__
    required = {key for key, kind in keys.items() if "NotRequired" not in str(kind)}
    parameters = spec["parameters"].items()
    given = {name for name, p in parameters if not (p.get("secret") or p.get("when_read"))}
    given |= {*Query.parse(spec["provides"][0]).values, *spec["needs"]}
    assert required - given - {"python", "recipe", "programs"} == set()
