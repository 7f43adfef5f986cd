"""Every bundled program and check needs only what its recipe declares.

Imports inside functions are covered too: all tests run the programs under startup/sitecustomize.py.
"""

import ast
import subprocess
import sys
from functools import cache

from declared import environments, importable_with
from sources import SOURCES, imports_of
from support import write


@cache
def imported_at_once(module):
    """Everything that importing the module imports, however indirectly, with its importer."""
    tree = ast.parse(SOURCES[module])
    tree.body = [node for node in tree.body if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    found = {}
    for name in imports_of(module, ast.unparse(tree), at_run_time=True):
        ours = {name, name.rpartition(".")[0], f"{name.rpartition('.')[0]}.__init__"} - {module}
        found[name.partition(".")[0]] = module
        for each in ours & SOURCES.keys():
            found |= imported_at_once(each)
    return found


def test_each_program_can_be_imported_wherever_it_runs():
    always = {"programs", *sys.stdlib_module_names}
    missing = {
        f"{recipe}: {importer} imports {name}"
        for recipe, arguments, requirements in environments()
        for name, importer in imported_at_once(f"programs.{arguments[0]}").items()
        if name not in always | importable_with(requirements)
    }
    assert sorted(missing) == []


def test_the_suite_hides_what_a_recipe_does_not_declare(tmp_path):
    write(tmp_path / "programs/__main__.py", "import sys; __import__(sys.argv[2])")

    def can_import(module):
        command = [sys.executable, tmp_path / "programs", "submission.test06", module]
        return subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0

    assert can_import("numpy") and not can_import("urllib3")
