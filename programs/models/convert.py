"""A pickled PyTorch checkpoint to safetensors. Every weight must find its place, or it fails."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from programs import imports
from programs.fetch.checkpoint import require_complete, require_tokenizer
from programs.fetch.shards import numbered_with, require_whole_shards
from programs.inputs import path_at_hand
from programs.llm.lineage import Lineage
from programs.llm.tokenizers import load_tokenizer
from programs.models.texts import read_text
from programs.protocol import Failure, Need, read_request, read_request_to_check, write_result

FOLDER = Path("checkpoint")
_SHARD_PATTERNS = ("pytorch_model*.bin", "*.pt", "*.pth")
_WRAPPERS = ("state_dict", "model_state_dict", "model", "module")  # As trainers nest the weights.
_PREFIXES = r"^((module|_orig_mod)\.)+"  # DistributedDataParallel's and torch.compile's.

KeyMapping = dict[re.Pattern[str], str | None]


class ConversionRequest(TypedDict):
    checkpoint_path: str
    config: Need
    config_path: str
    key_mapping_path: str | None
    dtype: str


def main() -> None:
    if sys.argv[1:] == ["check"]:
        check(read_request_to_check())
    else:
        request: ConversionRequest = read_request()
        imports.for_running(Path(request["config"]["path"]))
        convert(request)


def check(request: ConversionRequest) -> None:
    source = Path(request["checkpoint_path"])
    if source.suffix == ".gguf":
        raise Failure(f"{source} is GGUF, and checkpoint_path takes what torch.save wrote.")
    shards = shards_of(source)
    if source.is_dir():
        shards = sorted({*shards, *numbered_with(shards[0])})
    require_whole_shards(shards)
    read_key_mapping(request["key_mapping_path"])
    if base := path_at_hand(request, "config", "config_path"):
        _require_config(base)


def _require_config(base: Path) -> None:
    if not (base / "config.json").is_file():
        raise Failure(f"{base} has no config.json. config_path= takes the folder that holds it.")
    require_tokenizer(base)


def convert(request: ConversionRequest) -> None:
    source, base = Path(request["checkpoint_path"]), Path(request["config"]["path"])
    _require_config(base)
    mapping = read_key_mapping(request["key_mapping_path"])
    weights = rename([read_weights(shard) for shard in shards_of(source)], mapping)
    model = _build(base, weights, request["dtype"])
    model.save_pretrained(FOLDER)
    load_tokenizer(base).save_pretrained(FOLDER)
    require_complete(FOLDER)
    step = f"converted from PyTorch's format to {request['dtype']} safetensors"
    Lineage(source.name, (step + ", with renamed keys" * bool(mapping),)).write(FOLDER)
    write_result({"file_name": str(FOLDER), "weight_count": model.num_parameters()})


def shards_of(path: Path) -> list[Path]:
    found = (sorted(path.glob(pattern)) for pattern in _SHARD_PATTERNS)
    if not (shards := [path] if path.is_file() else next(filter(None, found), [])):
        raise Failure(f"{path} holds none of {', '.join(_SHARD_PATTERNS)}.")
    return shards


def read_key_mapping(path: str | None) -> KeyMapping:
    try:
        rules = json.loads(read_text(Path(path))) if path else {}
        mapping = {re.compile(pattern): name for pattern, name in rules.items()}
        for pattern, name in mapping.items():
            pattern.sub("" if name is None else name, "")
    except (ValueError, AttributeError, TypeError, IndexError, RecursionError, re.error) as error:
        example = r'{"^transformer\\.": "model.", "^optimizer": null}'
        raise Failure(f"cannot read {path}: {error}. It must be like {example}") from None
    return mapping


def read_weights(path: Path) -> Mapping[str, Any]:
    import zipfile

    import torch

    try:
        loaded = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except Exception as error:
        cause = re.search(r"Unsupported global: GLOBAL (\S+)", str(error))
        raise Failure(
            f"{path} holds {cause[1]}, and loading that could run code. Save its state_dict alone."
            if cause
            else f"{path} is cut short, or is no PyTorch checkpoint."
        ) from None
    while isinstance(loaded, Mapping) and (
        inner := [loaded[key] for key in _WRAPPERS if isinstance(loaded.get(key), Mapping)]
    ):
        loaded = inner[0]
    items = loaded.items() if isinstance(loaded, Mapping) else ()
    if not (weights := {str(k): v for k, v in items if isinstance(v, torch.Tensor)}):
        raise Failure(f"{path} holds no tensors by name. Save the model's state_dict.")
    return weights


def rename(shards: list[Mapping[str, Any]], mapping: KeyMapping) -> dict[str, Any]:
    """Each rule works on what the ones before it left."""
    renamed: dict[str, Any] = {}
    for old, tensor in (item for shard in shards for item in shard.items()):
        name: str | None = re.sub(_PREFIXES, "", old)
        for pattern, replacement in mapping.items():
            if name and pattern.search(name):
                name = None if replacement is None else pattern.sub(replacement, name)
        if name in renamed:
            raise Failure(
                f"two tensors are named {name}. Give one checkpoint, or mend the mapping."
            )
        if name:
            renamed[name] = tensor
    return renamed


def _build(base: Path, weights: dict[str, Any], dtype: str) -> Any:
    import torch
    import transformers

    from programs.sut.memory import require_room_for_weights
    from programs.sut.model import load_config

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    count = sum(tensor.numel() for tensor in weights.values())
    require_room_for_weights(count * getattr(torch, dtype).itemsize, dtype, "cpu")
    for name, tensor in weights.items():
        if name.endswith(".weight") and (
            tensor.dtype.itemsize < 2 or not tensor.is_floating_point()
        ):
            raise Failure(
                f"{name} is {tensor.dtype}: it is quantised. Convert the original instead."
            )
    config = load_config(base)
    model, report = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(config)].from_pretrained(
        None,
        config=config,
        state_dict=weights,
        dtype=getattr(torch, dtype),
        output_loading_info=True,
        ignore_mismatched_sizes=True,
    )
    faults = {
        "are missing": report["missing_keys"],
        "have no place": report["unexpected_keys"],
        "have another shape": [key[0] for key in report["mismatched_keys"]],
    }
    if told := [
        f"{len(keys)} {fault}, such as {min(keys)}" for fault, keys in faults.items() if keys
    ]:
        raise Failure(f"of the weights, {'; '.join(told)}. Check config_path and key_mapping_path.")
    for name, weight in model.named_parameters():
        if not weight.isfinite().all():
            raise Failure(f"{name} is not finite in {dtype}. Try dtype=bfloat16 or float32.")
    if (base / "generation_config.json").is_file():
        model.generation_config = transformers.GenerationConfig.from_pretrained(base)
    return model
