"""Reads a `recipe.yaml` into plain data, and reports each mistake with its file and line."""

from __future__ import annotations

import os
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from axs_core.errors import UsageError, did_you_mean
from axs_core.language.query import PRESET, TAG, Query
from axs_core.recipe.parameter_reader import (
    ADDITIONS,
    checked_name,
    errors_at,
    items_of,
    read_parameters,
    typed,
)
from axs_core.recipe.parameters import Parameter
from axs_core.recipe.spec import (
    Additions,
    NeedCase,
    ParameterSpec,
    ProbeSpec,
    RecipeSpec,
)
from axs_core.recipe.templates import BUILT_IN_NAMES, placeholders
from axs_core.store.files import ENTRY_YAML, RECIPE_FILE, stamp
from axs_core.store.yaml_nodes import Node, read_yaml

_KEYS = (
    *("summary", "provides", "version", "include", "parameters", "needs", "requirements"),
    *("check", "run", "adopt", "outputs", "parents", "exclusive", "resumable", "download_size"),
    *("classic_name", "sources", "revision", "auto_update", "measurement", "figures", "probes"),
    *("commands", "acceptable", "reports"),
)
_FIGURE_FIELDS: dict[str, ParameterSpec] = {
    "better": {"choices": ["higher", "lower", "neither"]},
    "tolerance": {"type": "float", "min": 0},
    "hardware_bound": {"type": "bool"},
    "chart": {"type": "str"},
}


class RecipeReader:
    """`stamps` lists every file that was opened, whether or not reading succeeded."""

    def __init__(self, stamps: dict[str, str] | None = None) -> None:
        self.stamps = {} if stamps is None else stamps

    def read(self, path: str) -> RecipeSpec:
        fields = self._fields(path, ())
        for key in ("provides", "run"):
            if key not in fields:
                raise Node(None, path, 1).error(f"the recipe has no `{key}`", "Add it.")

        def field(key: str) -> Node:
            return fields.get(key, Node(None, path, 1))

        parameters = read_parameters(field("parameters"))
        needs = field("needs").mapping("needs")
        provides = _provides(fields["provides"], parameters)
        values = {*parameters, *Query.parse(provides[0]).values}
        known = {*values, *BUILT_IN_NAMES}
        naming = {name for name, parameter in parameters.items() if "entry" in parameter}
        # A shared include may treat a value as an entry's name, even if this recipe fixes it.
        values |= {f"{name}." for name in naming | (values - parameters.keys())}
        cases: dict[str, list[NeedCase]] = {}
        for name, node in needs.items():
            if checked_name(name, node) in known:
                raise node.error(f"{name} is both a parameter and a dependency", "Rename one.")
            cases[name] = [_case(case, values, known, set(cases)) for case in node.one_or_more()]
        run = _command(fields["run"], "run", known, set(cases))

        return {
            "summary": "" if field("summary").value is None else fields["summary"].text("summary"),
            "provides": provides,
            "version": typed(field("version"), "version", "int", default=1),
            "revision": typed(field("revision"), "revision", "int", default=None),
            "auto_update": typed(field("auto_update"), "auto_update", "bool", default=False),
            "sources": [*map(_source, items_of(field("sources"))), *_scripts_outside(run, path)],
            "included": list(self.stamps)[1:],
            "parameters": parameters,
            "needs": cases,
            "requirements": [_requirement(node) for node in items_of(field("requirements"))],
            "check": _command(fields["check"], "check", known, set()) if "check" in fields else [],
            "probes": {
                checked_name(name, node): _probe(node, values, known)
                for name, node in field("probes").mapping("probes").items()
            },
            "commands": _parameter_names(field("commands"), values),
            "acceptable": typed(field("acceptable"), "acceptable", "bool", default=True),
            "reports": [node.text("a value's name") for node in items_of(field("reports"))],
            "run": run,
            "adopt": _adoption(field("adopt"), known),
            "classic_name": typed(field("classic_name"), "classic_name", "str", default=None),
            "outputs": [_template(node, known, set()) for node in items_of(field("outputs"))],
            "parents": [node.text("a parent") for node in items_of(field("parents"))],
            "exclusive": _switch(field("exclusive"), "exclusive", values),
            "resumable": _switch(field("resumable"), "resumable", values),
            "measurement": typed(field("measurement"), "measurement", "bool", default=None),
            "figures": {k: _figure(k, v) for k, v in field("figures").mapping("figures").items()},
            "download_size": typed(field("download_size"), "download_size", "int", default=None),
        }

    def read_additions(self, path: str) -> Additions:
        fields, none = self._fields_of_entry(path), Node(None, path, 1)
        return {
            "parameters": read_parameters(fields.get("parameters", none)),
            "requirements": list(map(_requirement, items_of(fields.get("requirements", none)))),
        }

    def _fields_of_entry(self, path: str) -> dict[str, Node]:
        self.stamps[path] = stamp(path)
        fields = {key.lower(): node for key, node in read_yaml(path).mapping("an entry").items()}
        return {key: node for key, node in fields.items() if key in ADDITIONS}

    def _fields(self, path: str, including: tuple[str, ...]) -> dict[str, Node]:
        """Return a file's keys, merged over those of the files that it includes."""
        if os.path.basename(path) == ENTRY_YAML:
            return self._fields_of_entry(path)
        self.stamps[path] = stamp(path)
        own = read_yaml(path).fields("the recipe", _KEYS)
        layers = []
        for node in items_of(own.pop("include")) if "include" in own else []:
            other = os.path.normpath(os.path.join(os.path.dirname(path), node.text("include")))
            if other in (*including, path) or len(self.stamps) >= 32:
                raise node.error(f"{other} includes itself, or over 32 files are included")
            layers.append(self._fields(other, (*including, path)))

        merged: dict[str, Node] = {}
        for layer in [*layers, own]:
            for key, node in layer.items():
                if key in merged and key in ("parameters", "needs", "figures", "probes"):
                    node = Node(merged[key].mapping(key) | node.mapping(key), node.path, node.line)
                elif key in merged and key in ("requirements", "sources", "commands", "reports"):
                    node = Node(items_of(merged[key]) + items_of(node), node.path, node.line)
                merged[key] = node
        return merged


def _provides(node: Node, parameters: dict[str, Any]) -> list[str]:
    texts = [item.text("provides") for item in node.one_or_more()]
    with errors_at(node):
        queries = [Query.parse(text) for text in texts]
        for query in queries:
            query.refuse_contradictions()
    if not queries or not all(query.tags for query in queries):
        raise node.error("provides needs at least one tag", "For example: word_count,source=web")
    for query in queries:
        if query.values != queries[0].values:
            raise node.error("alternatives in provides may differ only in their tags")
        for condition in query:
            if condition.op == TAG:
                continue
            if not condition.sets_value or checked_name(condition.key, node) in parameters:
                raise node.error(
                    f"provides takes only tags and fixed values, and {condition} is neither",
                    "If a query may choose the value, declare it under parameters instead.",
                )
    return [str(query) for query in queries]


def _figure(name: str, node: Node) -> dict[str, Any]:
    fields = node.fields(f"the figure {name}", tuple(_FIGURE_FIELDS))
    declared = {}
    for key, item in fields.items():
        with errors_at(item):
            declared[key] = Parameter(key, _FIGURE_FIELDS[key]).convert(item.text(key))
    return declared


def _template(node: Node, names: set[str], needs: set[str]) -> str:
    text = node.text("an argument")
    with errors_at(node):
        for path in placeholders(text):
            name, _, field = path.partition(".")
            if name in needs and not field:
                raise UsageError(f"${{{name}}} is an entry", f"Did you mean ${{{name}.path}}?")
            if name not in needs and (name not in names or field):
                raise UsageError(
                    f"${{{path}}} is not a parameter, nor a dependency declared before this line",
                    did_you_mean(name, names | needs) or "Write $${ for a literal ${.",
                )
    return text


def _command(node: Node, what: str, names: set[str], needs: set[str]) -> list[str]:
    if not isinstance(node.value, list) or not node.value:
        raise node.error(
            f"{what} must be a list of arguments, since no shell is involved",
            'For example: ["${python}", "${recipe}/main.py"]',
        )
    return [_template(item, names, needs) for item in node.value]


def _beside(node: Node, path: str) -> str:
    """Resolve a relative path against the folder of the file that contains it."""
    return os.path.normpath(os.path.join(os.path.dirname(node.path), os.path.expanduser(path)))


def _from_recipe(node: Node, template: str) -> str:
    """A path with placeholders stays relative, so that moving the recipe does not change it."""
    is_own_file = os.path.basename(node.path) == RECIPE_FILE and not template.startswith("~")
    return (
        f"${{recipe}}/{template}" if is_own_file and "${" in template else _beside(node, template)
    )


def _source(node: Node) -> str:
    if "${" in (path := node.text("a source")):
        raise node.error("sources cannot contain ${...}", "Write a path relative to this file.")
    return _beside(node, path)


def _scripts_outside(run: list[str], path: str) -> list[str]:
    """Find scripts such as ${recipe}/../common/main.py, which are sources even if not listed."""
    words = [word.removeprefix("${recipe}/") for word in run if word.startswith("${recipe}/../")]
    paths = [_beside(Node(None, path, 1), word) for word in words if "${" not in word]
    return [path for path in paths if not os.path.isdir(path)]


def _adoption(node: Node, names: set[str]) -> list[str] | None:
    """Return the command that checks adopted files. It may be empty, and None forbids adoption."""
    if isinstance(node.value, list):
        return _command(node, "adopt", names, set())
    return [] if typed(node, "adopt", "bool", default=True) else None


def _when(node: Node, values: set[str]) -> str:
    """Read a condition. `values` has `NAME.` for each named entry whose keys it may test."""
    with errors_at(node):
        for condition in Query.parse(node.text("a condition")):
            if "".join(condition.key.partition(".")[:2]) not in values:
                name = str(condition.value if condition.is_tag else condition.key)
                raise UsageError(
                    f"{condition} does not test a parameter",
                    did_you_mean(name, values - {name}) or "Write NAME=VALUE, NAME+ or NAME.",
                )
    return node.text("a condition")


def _case(node: Node, values: set[str], names: set[str], needs: set[str]) -> NeedCase:
    is_mapping = isinstance(node.value, dict)
    keys = ("when", "query", "path", "from", "adding")
    fields = node.fields("a dependency", keys) if is_mapping else {"query": node}
    if len(fields.keys() & {"query", "path", "from"}) != 1:
        raise node.error("a dependency takes exactly one of `query`, `path` and `from`")
    if "adding" in fields and "from" not in fields:
        raise fields["adding"].error("`adding` can be used only with `from`")
    case: NeedCase = {}
    if "from" in fields:
        case["from_entry"] = _template(fields["from"], names, set())
        if "".join(case["from_entry"].partition(".")[:2]) not in values - names:
            raise node.error("`from` takes NAME.KEY, where the parameter NAME names an entry")
        case["adding"] = fields["adding"].text("adding") if "adding" in fields else ""
    elif "query" in fields:
        case["query"] = _template(fields["query"], names, needs)
        with errors_at(node):
            if not any(c.op in (TAG, PRESET) for c in Query.parse(case["query"])):
                raise UsageError("the query of a dependency must have a tag or a preset")
    else:
        path = _template(fields["path"], names, needs)
        case["path"] = path if path.startswith(("${", "/")) else _from_recipe(node, path)
    if "when" in fields:
        case["when"] = _when(fields["when"], values)
    return case


def _probe(node: Node, values: set[str], names: set[str]) -> ProbeSpec:
    fields = node.fields("a probe", ("when", "run", "service"))
    if "run" not in fields:
        raise node.error("the probe has no `run`", "Add the command whose output counts.")
    return {
        "when": _when(fields["when"], values) if "when" in fields else "",
        "run": _command(fields["run"], "run", names, set()),
        "service": _parameter_names(fields["service"], values) if "service" in fields else [],
    }


def _parameter_names(node: Node, known: set[str]) -> list[str]:
    for item in items_of(node):
        if (name := item.text("a parameter's name")) not in known:
            raise item.error(f"there is no parameter {name}", did_you_mean(name, known))
    return [item.text("a parameter's name") for item in items_of(node)]


def _switch(node: Node, what: str, values: set[str]) -> bool | str:
    """Read a setting that is true, false, or a condition on the parameters."""
    if isinstance(node.value, str) and not node.value.isalnum():
        return _when(node, values)
    return bool(typed(node, what, "bool", default=False))


def _requirement(node: Node) -> str:
    try:
        return str(Requirement(node.text("a requirement")))
    except InvalidRequirement as error:
        raise node.error(
            f"not a pip requirement: {str(error).splitlines()[0]}", "For example: numpy==2.4.6"
        ) from None
