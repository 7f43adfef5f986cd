"""In the tests, a bundled program sees only the packages that its recipe and entries declare.

The tests' environment has every package, so it would hide an import that fails for users.
"""

import os
import sys


def hide_undeclared_packages(program):
    import json
    import re
    from importlib.machinery import PathFinder

    with open(os.environ["TEST_ALLOWANCES"]) as file:
        programs, packages = json.load(file).values()
    if program not in programs:
        return
    allowed = set(programs[program])
    if os.path.exists("request.json"):
        with open("request.json") as file:
            entries = json.load(file).get("__entries", {}).values()
        for text in (text for entry in entries for text in entry["data"].get("requirements", [])):
            allowed.update(packages.get(re.match(r"[\w-]*", text)[0].lower(), []))
    hidden = set().union(*packages.values()) - allowed - sys.stdlib_module_names

    class Finder(PathFinder):
        @classmethod
        def find_spec(cls, name, path=None, target=None):
            return None if name in hidden else super().find_spec(name, path, target)

    sys.meta_path[sys.meta_path.index(PathFinder)] = Finder


if len(words := sys.orig_argv) > 2 and os.path.basename(words[1]) == "programs":
    hide_undeclared_packages(" ".join(words[2:4] if words[3:] == ["check"] else words[2:3]))
