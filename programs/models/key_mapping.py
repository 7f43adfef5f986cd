"""A user's rules that rename, drop or split a checkpoint's tensors."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from programs.models.texts import read_text
from programs.protocol import Failure

if TYPE_CHECKING:
    from torch import Tensor

_PREFIXES = r"^((module|_orig_mod)\.)+"  # Added by DistributedDataParallel and torch.compile.
_EXAMPLE = r'{"^net\\.": "model.", "^optimizer": null, "qkv": ["q_proj", "k_proj", "v_proj"]}'


@dataclass(frozen=True)
class Rule:
    pattern: re.Pattern[str]
    # An empty list drops the tensor, one name renames it, and several split it.
    replacements: list[str]
    # The number of groups in which the parts are interleaved along the fused tensor's rows.
    groups: int = 1


def read_key_mapping(path: str | None) -> list[Rule]:
    try:
        stated = json.loads(read_text(Path(path))) if path else {}
        return [_rule(re.compile(pattern), target) for pattern, target in stated.items()]
    except (ValueError, AttributeError, TypeError, LookupError, RecursionError, re.error) as error:
        raise Failure(f"cannot read {path}: {error}. It must be like {_EXAMPLE}") from None


def _rule(pattern: re.Pattern[str], target: Any) -> Rule:
    groups = 1
    if isinstance(target, dict):
        if target.keys() != {"split", "groups"}:
            raise ValueError("an object must have split and groups, and nothing else")
        target, groups = list(target["split"]), target["groups"]
        if type(groups) is not int or groups < 1:
            raise ValueError("groups must be a whole number, 1 or more")
    names = target if isinstance(target, list) else [] if target is None else [target]
    for name in names:
        pattern.sub(name, "")  # It raises if the replacement is malformed.
    return Rule(pattern, names, groups)


def rename(
    shards: list[Mapping[str, Tensor]], rules: list[Rule], shapes: Mapping[str, tuple[int, ...]]
) -> dict[str, Tensor]:
    """Apply the rules in order, each to the last one's output. `shapes` are the model's own."""
    renamed: dict[str, Tensor] = {}
    for old, tensor in (item for shard in shards for item in shard.items()):
        names, groups = [re.sub(_PREFIXES, "", old)], 1
        for rule in rules:
            groups *= rule.groups if any(map(rule.pattern.search, names)) else 1
            names = [new for name in names for new in _replaced(name, rule)]
        parts = _split(old, tensor, names, groups, shapes) if len(names) > 1 else [tensor]
        for name, part in zip(names, parts, strict=False):
            if name in renamed:
                raise Failure(
                    f"two tensors are named {name}. Give one checkpoint, or correct the mapping."
                )
            renamed[name] = part
    return renamed


def _replaced(name: str, rule: Rule) -> list[str]:
    if not rule.pattern.search(name):
        return [name]
    return list(filter(None, (rule.pattern.sub(new, name) for new in rule.replacements)))


def _split(
    old: str, tensor: Tensor, names: list[str], groups: int, shapes: Mapping[str, tuple[int, ...]]
) -> list[Tensor]:
    if unknown := [name for name in names if name not in shapes]:
        raise Failure(f"{old} is split into {unknown[0]}, which the model does not have.")
    rows = [shapes[name][0] for name in names]
    if tensor.shape[:1] != (sum(rows),) or any(count % groups for count in rows):
        raise Failure(
            f"cannot split {old}, of shape {list(tensor.shape)}, into {rows} rows in {groups} "
            "groups. Check the mapping, and the numbers of heads."
        )
    grouped = tensor.unflatten(0, (groups, -1)).split([count // groups for count in rows], dim=1)
    return [part.flatten(0, 1).clone() for part in grouped]
