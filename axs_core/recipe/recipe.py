"""A `recipe.yaml`, once checked: an entry with a rule. Lookups get it without parsing YAML."""

from __future__ import annotations

import os

from axs_core.language.query import Query
from axs_core.language.values import ESCAPE
from axs_core.recipe.parameters import Parameter, is_required
from axs_core.store.compiled import compiled
from axs_core.store.files import RECIPE_FILE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.recipe.spec import RecipeSpec
    from axs_core.store.entry import Entry
    from axs_core.store.store import Store

_READER_SOURCES = [
    os.path.join(os.path.dirname(__file__), name)
    for name in ("reader.py", "parameters.py", "credentials.py")
]


class Recipe:
    def __init__(self, name: str, directory: str, spec: RecipeSpec) -> None:
        self.name = name
        self.directory = directory
        self.spec = spec
        self.version: int = spec["version"]
        self.parameters = {key: Parameter(key, p) for key, p in spec["parameters"].items()}
        self.provides = [Query.parse(text) for text in spec["provides"]]
        self.tags = list(dict.fromkeys(tag for query in self.provides for tag in query.tags))
        self.fixed_values = self.provides[0].values


def recipe_of(entry: Entry) -> Recipe:
    """For an entry that `is_recipe`."""
    recipe = entry.derived(_compile)
    recipe.name = str(entry.name)  # A collection may list it under another name than its folder's.
    return recipe


def _compile(entry: Entry) -> Recipe:
    return Recipe(str(entry.name), entry.directory, entry.own_data()["_recipe"][ESCAPE])


def entry_data(spec: RecipeSpec) -> dict[str, Any]:
    """The entry that a recipe stands for."""
    required = [f"{key}." for key, p in spec["parameters"].items() if is_required(p)]
    return {
        "summary": spec["summary"],
        "_recipe": {ESCAPE: spec},
        "_producer_rules": [[",".join([text, *required]), [["run"]]] for text in spec["provides"]],
    }


def load_spec(directory: str, store: Store) -> RecipeSpec:
    path = os.path.join(directory, RECIPE_FILE)
    spec: RecipeSpec = compiled(store.database, path, _read, _READER_SOURCES)
    return spec


def _read(path: str, stamps: dict[str, str]) -> RecipeSpec:
    from axs_core.recipe.reader import RecipeReader

    return RecipeReader(stamps).read(path)
