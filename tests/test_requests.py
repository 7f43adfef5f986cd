"""Each bundled recipe gives its programs every key that their request types require.

The programs are read and not imported, since some of them import torch.
"""

import ast

import pytest
from revisions import BUNDLED
from sources import SOURCES

from axs_core.language.query import Query

READERS = ("read_request", "read_request_to_check")
# load.latency_profile serves three recipes, and chooses among its types as it runs.
LATENCY_TYPES = {
    "latency_profile": {"TorchProfileRequest"},
    "latency_profile_openai": {"ProfileRequest", "ClientRequest"},
    "latency_profile_system": {"ProfileRequest"},
}
# These serve several recipes too, and take Any. They pass it on as these types.
SHARED_CHECKS = {
    "programs.mlperf.check": ("programs.mlperf.requests", "RunSettings"),
    "programs.mlperf.check_scoring": ("programs.scoring.score", "ScoreRequest"),
}
COMMANDS = [
    (recipe, command)
    for recipe, spec in BUNDLED.items()
    for command in ("run", "check", "adopt")
    if spec[command]
]


def definition(module, name):
    """A class or function, and the module that defines it."""
    for node in ast.parse(SOURCES[module]).body:
        match node:
            case ast.ClassDef() | ast.FunctionDef() if node.name == name:
                return node, module
            case ast.ImportFrom() if name in (alias.name for alias in node.names):
                if node.module not in SOURCES:
                    pytest.fail(f"{module} gives its request the type {name}, which has no keys")
                return definition(node.module, name)
    pytest.fail(f"{module} has no class or function {name}")


def is_reading(node):
    return isinstance(node, ast.Call) and ast.unparse(node.func) in READERS


def request_types(module):
    """Of the variables and the parameters that `main` puts a request in."""
    main, _ = definition(module, "main")
    nodes = list(ast.walk(main))
    declared = {ast.unparse(n.target): n.annotation for n in nodes if isinstance(n, ast.AnnAssign)}
    found = []
    for node in nodes:
        match node:
            case ast.AnnAssign(value=value) if is_reading(value):
                found.append((module, node.annotation))
            case ast.Assign([ast.Name(name)], value) if is_reading(value) and name in declared:
                found.append((module, declared[name]))
            case ast.Call(ast.Name(name), [first, *_]) if is_reading(first):
                function, home = definition(module, name)
                found.append((home, function.args.args[0].annotation))
    readings = list(filter(is_reading, ast.walk(ast.parse(SOURCES[module]))))
    assert len(found) == len(readings), f"{module} reads a request, and `main` gives it no type"
    return {(home, ast.unparse(annotation)) for home, annotation in found}


def required_keys(module, name):
    if name == "TypedDict":
        return set()
    node, home = definition(module, name)
    own = {
        field.target.id
        for field in node.body
        if isinstance(field, ast.AnnAssign)
        and not ast.unparse(field.annotation).startswith("NotRequired[")
    }
    return own.union(*(required_keys(home, base.id) for base in node.bases))


def given_keys(spec, command):
    parameters = [
        name
        for name, parameter in spec["parameters"].items()
        if not (parameter.get("secret") or parameter.get("when_read"))
    ]
    fixed = Query.parse(spec["provides"][0]).values
    built_in = ["python", "recipe", "programs", *["adopted"] * (command == "adopt")]
    return {*parameters, *fixed, *spec["needs"], *built_in}


@pytest.mark.parametrize(("recipe", "command"), COMMANDS)
def test_a_recipe_gives_what_its_program_requires(recipe, command):
    spec = BUNDLED[recipe]
    words = spec[command]
    module = "programs." + words[words.index("${programs}") + 1]
    if module == "programs.load.latency_profile":
        types = {(module, name) for name in LATENCY_TYPES[recipe]}
    elif module in SHARED_CHECKS:
        types = {SHARED_CHECKS[module]}
    else:
        types = request_types(module)
    required = {key for home, name in types for key in required_keys(home, name)}
    assert required - given_keys(spec, command) == set()
