"""Records that the bundled programs' present code has been judged against their revisions.

    python tests/revisions.py

Run it once you have raised the `revision` of each recipe whose results would now differ.
"""

import ast
import hashlib
import json

from sources import SOURCES, modules_behind
from support import FIXTURES, ROOT

from axs_core.recipe.reader import RecipeReader
from axs_core.store.entry_yaml import read_entry_yaml

DECISIONS = FIXTURES / "revisions.json"
BUNDLED = {
    path.parent.name: RecipeReader().read(str(path))
    for path in sorted(ROOT.glob("recipes/*/*/recipe.yaml"))
}
# Results of version 0.1.0 have no record of their task or round, so only a revision can reach them.
_ENTRIES = [
    read_entry_yaml(str(path)) | {"summary": None}
    for path in sorted(ROOT.glob("recipes/mlperf/*/*/entry.yaml"))
]


def program_of(spec):
    return spec["run"][spec["run"].index("${programs}") + 1]


def _words(source):
    """Its syntax tree, without comments, docstrings or layout."""
    tree = ast.parse(source)
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    for node in ast.walk(tree):
        values = [
            value for _, value in ast.iter_fields(node) if isinstance(value, str | int | float)
        ]
        yield [type(node).__name__, *values]


def present_state():
    code = {}
    for name, spec in BUNDLED.items():
        if spec["revision"] is not None:
            modules = sorted(modules_behind(program_of(spec)))
            parts = [spec["run"], spec["requirements"], [list(_words(SOURCES[m])) for m in modules]]
            parts += [_ENTRIES] if "task" in spec["parameters"] else []
            digest = hashlib.sha256(json.dumps(parts).encode()).hexdigest()
            code[name] = {"revision": spec["revision"], "code": digest[:16]}
    return code


if __name__ == "__main__":
    DECISIONS.write_text(json.dumps(present_state(), indent=4) + "\n")
