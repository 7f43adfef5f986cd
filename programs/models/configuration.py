"""A model's configuration, from its config.json, from fields in the query, or from both."""

from __future__ import annotations

import difflib
import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from programs.fetch.tokenizer_files import read_json_object
from programs.llm.tokenizers import Tokenizer
from programs.protocol import Failure

if TYPE_CHECKING:
    from transformers import PreTrainedConfig

# With a wrong value for one of these, the weights still load but the model answers badly.
_NOT_IMPLIED_BY_SHAPES = ("rope_theta", "rms_norm_eps", "num_attention_heads", "hidden_act")


def read_fields(items: list[object]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for item in items:
        name, equals, value = map(str.strip, str(item).partition("="))
        if not equals or name in fields:
            raise Failure(
                "config_fields takes NAME=VALUE items, each name only once, but was given "
                f"{item!r}."
            )
        fields[name] = value
        with suppress(ValueError):
            fields[name] = json.loads(value.lower() if value.isalpha() else value)
    return fields


def stated_config(folder: Path | None, fields: dict[str, object]) -> dict[str, Any]:
    path = folder and folder / "config.json"
    stated = (read_json_object(path) if path and path.is_file() else {}) | fields
    if "model_type" not in stated:
        raise Failure(
            f"{folder or 'the checkpoint'} has no config.json. Give the folder that holds one as "
            "config_path=, or its values as config_fields:=model_type=llama:hidden_size=..."
        )
    return stated


def build_config(
    folder: Path | None, fields: dict[str, object], tokenizer: Tokenizer
) -> PreTrainedConfig:
    import transformers

    stated = stated_config(folder, fields)
    if (model_type := stated["model_type"]) not in transformers.CONFIG_MAPPING:
        raise Failure(f"transformers does not know the model_type {model_type}.")
    kind = transformers.CONFIG_MAPPING[model_type]
    defaults = kind().to_dict()
    known = {*defaults, *kind.attribute_map, *(defaults.get("rope_parameters") or ())}
    if unknown := sorted(fields.keys() - known):
        close = difflib.get_close_matches(unknown[0].lower(), known, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"Use one of {', '.join(sorted(known))}."
        raise Failure(f"a {model_type} model has no {unknown[0]}. {hint}")
    rope = {name: stated.pop(name) for name in ("rope_theta", "rope_type") if name in fields}
    is_from_file = bool(folder and (folder / "config.json").is_file())
    if not is_from_file:
        unstated = [name for name in _NOT_IMPLIED_BY_SHAPES if name in known - fields.keys()]
        if unstated:
            raise Failure(
                f"config_fields does not set {', '.join(unstated)}. The weights do not show these, "
                "and transformers' defaults may be wrong. Give the values used in training."
            )
        ids = ("bos_token_id", "eos_token_id", "pad_token_id")
        stated = {name: getattr(tokenizer, name) for name in ids} | stated
    try:
        config = kind.from_dict(stated)
    except Exception as error:  # Each model type validates its values in its own way.
        raise Failure(f"the configuration is not valid for a {model_type} model: {error}") from None
    if rope:
        config.rope_parameters |= rope
    return config
