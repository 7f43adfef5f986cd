import ast
import tomllib

import pytest
from support import ROOT

from axs_core.resolve.recipe_file import RecipeReader

LAYERS = ["cli", "batch", "exchange", "review", "resolve", "store", "language"]


def imports_under(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield node.module
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_go_one_way(layer):
    above = [f"axs_core.{name}" for name in LAYERS[: LAYERS.index(layer)]]
    forbidden = (*above, "programs", "torch", "transformers", "mlperf")
    assert [m for m in imports_under(f"axs_core/{layer}") if m.startswith(forbidden)] == []


def test_programs_never_import_the_core():
    assert [m for m in imports_under("programs") if m.startswith("axs_core")] == []


def test_the_scheduler_touches_no_tensors():
    assert "torch" not in (ROOT / "programs/sut/scheduler.py").read_text()


def test_the_mlperf_extra_has_every_pin_of_the_bundled_recipes():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    apart = ("loadgen_reference", "lm_eval")
    paths = [p for p in ROOT.glob("recipes/*/*/recipe.yaml") if p.parent.name not in apart]
    specs = [RecipeReader().read(str(path)) for path in paths]
    pins = {pin for spec in specs for pin in spec["requirements"]}
    assert "torch==2.13.0" in pins
    assert pins <= {*project["dependencies"], *project["optional-dependencies"]["mlperf"]}
