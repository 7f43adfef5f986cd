"""Reads the `parameters` of a recipe or an entry, and the typed values of its other keys."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Final

from axs_core.errors import UsageError, did_you_mean
from axs_core.language.query import Query
from axs_core.recipe.credentials import WITHHELD_NAMES, is_secret_name
from axs_core.recipe.parameters import TYPES, Parameter, list_item
from axs_core.recipe.spec import (
    EntrySpec,
    ParameterSpec,
)
from axs_core.recipe.templates import BUILT_IN_NAMES
from axs_core.store.yaml_nodes import Node

_PARAMETER_FLAGS: Final = ("identity", "detected", "secret", "or_name", "when_read")
_PARAMETER_KEYS = (
    *("type", "help", "default", "choices", "aliases", "min", "pinned_by", "unset_means", "entry"),
    *("same_as", *_PARAMETER_FLAGS),
)
_ENTRY_KEYS = ("query", "named_by", "newest", "counts", "files", "adds", "decides")
ADDITIONS = ["parameters", "forwarded_parameters", "requirements"]
_RESERVED_NAMES = (*BUILT_IN_NAMES, "tags", "label", "adopted")


def read_parameters(node: Node) -> dict[str, ParameterSpec]:
    declared = {checked_name(name, item): item for name, item in node.mapping("parameters").items()}
    fields = {k: item.fields(f"parameter {k}", _PARAMETER_KEYS) for k, item in declared.items()}
    own = {name: _parameter(name, keys) for name, keys in fields.items() if "same_as" not in keys}
    return {name: own.get(name) or _other_name(keys, own) for name, keys in fields.items()}


def _other_name(fields: dict[str, Node], parameters: dict[str, ParameterSpec]) -> ParameterSpec:
    node = fields["same_as"]
    if (name := node.text("same_as")) not in parameters:
        raise node.error(f"there is no parameter {name}", did_you_mean(name, parameters))
    if others := fields.keys() - {"same_as", "help"}:
        raise node.error(f"{min(others)} cannot be combined with same_as", f"Set it on {name}.")
    if "default" not in parameters[name] or {"entry", "pinned_by"} & parameters[name].keys():
        raise node.error("same_as must name a parameter with a default, and no entry or pinned_by")
    text = fields["help"].text("help") if "help" in fields else f"Another name for {name}."
    return parameters[name] | {"same_as": name, "help": text}


def _entry(node: Node) -> EntrySpec:
    fields = node.fields("entry", _ENTRY_KEYS)

    def field(key: str) -> Node:
        return fields.get(key, Node(None, node.path, node.line))

    with errors_at(node):
        if not Query.parse(field("query").text("the query under `entry`")).tags:
            raise UsageError("the query under `entry` must have a tag")
        newest = typed(field("newest"), "newest", "str", default=None)
        Query.parse(newest)
        addition = Parameter("adds", {"choices": ADDITIONS})
        adds = [addition.convert(item.text("adds")) for item in items_of(field("adds"))]
    counts = [item.text("a key") for item in items_of(field("counts"))]
    return {
        "query": fields["query"].text("query"),
        "named_by": field("named_by").text("named_by"),
        "newest": newest,
        "counts": counts if "counts" in fields else None,
        "files": typed(field("files"), "files", "bool", default=True),
        "adds": adds,
        "decides": typed(field("decides"), "decides", "bool", default=False),
    }


def _parameter(name: str, fields: dict[str, Node]) -> ParameterSpec:
    spec: ParameterSpec = {"type": "str"}
    if "type" in fields:
        with errors_at(fields["type"]):
            spec["type"] = Parameter("type", {"choices": TYPES}).convert(fields["type"].value)
    for key in ("help", "pinned_by", "unset_means"):
        if key in fields:
            spec[key] = fields[key].text(key)
    for flag in _PARAMETER_FLAGS:
        if flag in fields:
            spec[flag] = typed(fields[flag], flag, "bool", default=False)
    if "entry" in fields:
        if spec["type"] != "str" or "choices" in fields:
            raise fields["entry"].error(
                "a parameter that names an entry cannot have a type or choices"
            )
        spec["entry"] = _entry(fields["entry"])
    # A switch, a path and one of the recipe's own choices have nothing to hide.
    if spec["type"] not in ("bool", "path") and not {"secret", "choices", "entry"} & fields.keys():
        spec["secret"] = spec["type"] == "str" and name in WITHHELD_NAMES
        spec["masked"] = is_secret_name(name)
    if "min" in fields:
        if spec["type"] not in ("int", "float"):
            raise fields["min"].error("min applies to int and float parameters only")
        spec["min"] = typed(fields["min"], "min", "float", default=None)

    def value(item: Node) -> Any:
        if spec["type"] == "list":
            return [list_item(part.text("a list item")) for part in items_of(item)]
        if spec["type"] == "path":
            path = os.path.expanduser(item.text(name))
            item = Node(os.path.join(os.path.dirname(item.path), path), item.path, item.line)
        with errors_at(item):
            return Parameter(name, spec).convert(item.text(f"a value of {name}"))

    if "choices" in fields:
        spec["choices"] = [value(item) for item in fields["choices"].items("choices")]
    if "aliases" in fields:
        spec["aliases"] = {k: value(v) for k, v in fields["aliases"].mapping("aliases").items()}
    if "default" in fields:
        spec["default"] = None if fields["default"].value is None else value(fields["default"])
    if "unset_means" in fields and (spec.get("default", "") is not None or spec["type"] == "path"):
        raise fields["unset_means"].error(
            "unset_means needs `default: null`, and is not for a path"
        )
    return spec


@contextmanager
def errors_at(node: Node) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise node.error(error.message, error.hint) from None


def items_of(node: Node) -> list[Node]:
    return [] if node.value is None else node.one_or_more()


def typed(node: Node, what: str, type_name: str, default: Any) -> Any:
    if node.value is None:
        return default
    with errors_at(node):
        return Parameter(what, {"type": type_name}).convert(node.text(what))


def checked_name(name: str, node: Node) -> str:
    if name in _RESERVED_NAMES or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise node.error(
            f"{name!r} cannot be used as a name",
            f"Use letters, digits and _, and none of {', '.join(_RESERVED_NAMES)}.",
        )
    return name
