"""The bundled recipes, by name."""

from support import ROOT

from axs_core.recipe.reader import RecipeReader

BUNDLED = {
    path.parent.name: RecipeReader().read(str(path))
    for path in sorted(ROOT.glob("recipes/*/*/recipe.yaml"))
}


def arguments_of(spec):
    """The name of its program, and what follows that."""
    return spec["run"][spec["run"].index("${programs}") + 1 :]


def program_of(spec):
    return arguments_of(spec)[0]
