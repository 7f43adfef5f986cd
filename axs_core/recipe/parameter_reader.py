"""Applies the rules that relate a parameter's keys, and converts its values to its type."""

from __future__ import annotations

import os
import re
from collections.abc import Collection

import msgspec

from axs_core.errors import UsageError, did_you_mean
from axs_core.language.query import Query
from axs_core.recipe.credentials import WITHHELD_NAMES, is_secret_name
from axs_core.recipe.parameters import Parameter, list_item
from axs_core.recipe.schema import ParameterKeys
from axs_core.recipe.spec import ParameterSpec
from axs_core.recipe.templates import BUILT_IN_NAMES
from axs_core.store.yaml_nodes import Node

_RESERVED_NAMES = (*BUILT_IN_NAMES, "tags", "label", "adopted")


def read_parameters(written: dict[str, ParameterKeys], node: Node) -> dict[str, ParameterSpec]:
    nodes = {checked_name(name, node): node.at(name) for name in written}
    own = {k: _parameter(k, keys, nodes[k]) for k, keys in written.items() if "same_as" not in keys}
    return {k: own.get(k) or _other_name(keys, nodes[k], own) for k, keys in written.items()}


def checked_name(name: str, parent: Node) -> str:
    if name in _RESERVED_NAMES or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise parent.at(name).error(
            f"{name!r} cannot be used as a name",
            f"Use letters, digits and _, and none of {', '.join(_RESERVED_NAMES)}.",
        )
    return name


def known_parameter(name: str, known: Collection[str]) -> str:
    if name not in known:
        raise UsageError(f"there is no parameter {name}", did_you_mean(name, known))
    return name


def _other_name(keys: ParameterKeys, node: Node, own: dict[str, ParameterSpec]) -> ParameterSpec:
    node = node.at("same_as")
    name = node.read(lambda text: known_parameter(text, own))
    if others := keys.keys() - {"same_as", "help"}:
        raise node.error(f"{min(others)} cannot be combined with same_as", f"Set it on {name}.")
    if "default" not in own[name] or {"entry", "pinned_by"} & own[name].keys():
        raise node.error("same_as must name a parameter with a default, and no entry or pinned_by")
    return own[name] | {"same_as": name, "help": keys.get("help", f"Another name for {name}.")}


def _parameter(name: str, keys: ParameterKeys, node: Node) -> ParameterSpec:
    plain = {k: v for k, v in keys.items() if k not in ("choices", "aliases", "default")}
    spec = msgspec.convert(msgspec.to_builtins({"type": "str"} | plain), ParameterSpec)
    kind, entry = spec["type"], node.at("entry")
    if "entry" in spec:
        if kind != "str" or "choices" in keys:
            raise entry.error("a parameter that names an entry cannot have a type or choices")
        if not entry.at("query").read(Query.parse).tags:
            raise entry.error("the query under `entry` must have a tag")
        entry.at("newest").read_each(Query.parse)
        if "counts" in map(str.lower, entry.mapping("entry")):  # Left empty, it lists no key.
            spec["entry"]["counts"] = spec["entry"]["counts"] or []
    # A switch, a path and one of the recipe's own choices have nothing to hide.
    if kind not in ("bool", "path") and not {"secret", "choices", "entry"} & keys.keys():
        spec["secret"] = kind == "str" and name in WITHHELD_NAMES
        spec["masked"] = is_secret_name(name)
    if "min" in keys and kind not in ("int", "float"):
        raise node.at("min").error("min applies to int and float parameters only")

    def value(item: Node) -> object:
        def convert(text: str) -> object:
            if kind == "path":
                text = os.path.join(os.path.dirname(item.path), os.path.expanduser(text))
            return Parameter(name, spec).convert(text)

        what = f"a value of {name}"
        return item.read_each(list_item) if kind == "list" else item.read(convert, what)

    if "choices" in keys:
        spec["choices"] = [value(item) for item in node.at("choices").items()]
    if "aliases" in keys:
        spec["aliases"] = {alias: value(node.at("aliases").at(alias)) for alias in keys["aliases"]}
    if "default" in keys:
        spec["default"] = None if node.at("default").value is None else value(node.at("default"))
    if "unset_means" in keys and (spec.get("default", "") is not None or kind == "path"):
        raise node.at("unset_means").error(
            "unset_means needs `default: null`, and is not for a path"
        )
    return spec
