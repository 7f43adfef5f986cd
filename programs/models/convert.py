"""Converts a PyTorch checkpoint to safetensors. It fails unless every weight fits the model."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from programs import imports
from programs.fetch.checkpoint import require_complete, require_tokenizer
from programs.fetch.shards import numbered_with, require_whole_shards
from programs.inputs import path_at_hand
from programs.llm.lineage import Lineage
from programs.llm.tokenizers import load_tokenizer
from programs.models.configuration import build_config, read_fields, stated_config
from programs.models.key_mapping import read_key_mapping, rename
from programs.protocol import (
    Failure,
    Need,
    read_request,
    read_request_to_check,
    say,
    write_result,
)

if TYPE_CHECKING:
    from torch import Tensor
    from transformers import PreTrainedConfig, PreTrainedModel

FOLDER = Path("checkpoint")
_SHARD_PATTERNS = ("pytorch_model*.bin", "*.pt", "*.pth", "*.ckpt", "*.bin", "*.safetensors")
_TRAINING_STATE = re.compile(
    r"(?i)(^|[_.-])(optim|optimi[sz]er|scheduler|scaler|rng|random_states|training_args)\d*[_.-]"
)
# The keys under which training frameworks nest the weights.
_WRAPPERS = ("state_dict", "model_state_dict", "model", "module")


class ConversionRequest(TypedDict):
    checkpoint_path: str
    config: Need | None
    config_path: str | None
    config_fields: list[object]
    tokenizer: Need | None
    tokenizer_path: str | None
    key_mapping_path: str | None
    dtype: str


def main() -> None:
    if sys.argv[1:] == ["check"]:
        check(read_request_to_check())
    else:
        convert(read_request())


def check(request: ConversionRequest) -> None:
    source = Path(request["checkpoint_path"])
    if source.suffix == ".gguf":
        raise Failure(f"{source} is GGUF, but checkpoint_path takes a file written by torch.save.")
    shards = shards_of(source)
    if source.is_dir():
        shards = sorted({*shards, *numbered_with(shards[0])})
    require_whole_shards(shards)
    read_key_mapping(request["key_mapping_path"])
    fields, base = read_fields(request["config_fields"]), _config_folder(request)
    if base or not request["config_path"]:  # Otherwise the config is not downloaded yet.
        stated_config(base, fields)
        if not request["tokenizer_path"]:
            require_tokenizer(_tokenizer_folder(request))


def convert(request: ConversionRequest) -> None:
    source, base = Path(request["checkpoint_path"]), _config_folder(request)
    imports.for_running(_tokenizer_folder(request))
    tokenizer = load_tokenizer(_tokenizer_folder(request))
    config = build_config(base, read_fields(request["config_fields"]), tokenizer)
    rules = read_key_mapping(request["key_mapping_path"])
    if not (shards := list(filter(None, map(read_weights, shards_of(source))))):
        raise Failure(f"{source} holds no named tensors. Save the model's state_dict.")
    model = _build(config, rename(shards, rules, _shapes(config)), request["dtype"])
    if base and (base / "generation_config.json").is_file():
        model.generation_config = type(model.generation_config).from_pretrained(base)
    model.save_pretrained(FOLDER)
    tokenizer.save_pretrained(FOLDER)
    require_complete(FOLDER)
    step = f"converted from PyTorch's format to {request['dtype']} safetensors"
    Lineage(source.name, (f"{step}, with renamed keys" if rules else step,)).write(FOLDER)
    write_result({"file_name": str(FOLDER), "weight_count": model.num_parameters()})


def _config_folder(request: ConversionRequest) -> Path | None:
    if request["config_path"]:
        return path_at_hand(request, "config", "config_path")
    return source if (source := Path(request["checkpoint_path"])).is_dir() else None


def _tokenizer_folder(request: ConversionRequest) -> Path:
    folder = path_at_hand(request, "tokenizer", "tokenizer_path") or _config_folder(request)
    if folder is None:
        raise Failure("the model needs a tokenizer. Give tokenizer_path=FOLDER or ORG/NAME.")
    return folder


def shards_of(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    for pattern in _SHARD_PATTERNS:
        files = sorted(path.glob(pattern))
        if shards := [file for file in files if not _TRAINING_STATE.search(file.name)]:
            return shards
    raise Failure(f"{path} holds no weights in any of {', '.join(_SHARD_PATTERNS)}.")


def read_weights(path: Path) -> Mapping[str, Tensor]:
    import zipfile

    import torch
    from safetensors.torch import load_file

    if path.suffix == ".safetensors":
        return load_file(path)
    try:
        loaded = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except Exception as error:
        cause = re.search(r"Unsupported global: GLOBAL (\S+)", str(error))
        raise Failure(
            f"{path} holds {cause[1]}, and loading that could run code. Save its state_dict alone."
            if cause
            else f"{path} is cut short, or is not a PyTorch checkpoint."
        ) from None
    while wrappers := _wrappers_in(loaded):
        if len({_tensor_addresses(loaded[key]) for key in wrappers}) > 1:
            raise Failure(
                f"{path} holds separate weights under {' and '.join(wrappers)}. "
                "Save the set that you want in a file of its own."
            )
        loaded = loaded[wrappers[0]]
    items = loaded.items() if isinstance(loaded, Mapping) else ()
    if not (weights := {str(k): v for k, v in items if isinstance(v, torch.Tensor)}):
        say(f"{path.name} holds no weights")
    return weights


def _wrappers_in(loaded: object) -> list[str]:
    if not isinstance(loaded, Mapping):
        return []
    return [
        k for k in _WRAPPERS if isinstance(loaded.get(k), Mapping) and _tensor_addresses(loaded[k])
    ]


def _tensor_addresses(nested: object) -> frozenset[int]:
    """Find the tensors in a mapping, at any depth."""
    if isinstance(nested, Mapping):
        return frozenset().union(*map(_tensor_addresses, nested.values()))
    return frozenset([nested.data_ptr()] if hasattr(nested, "data_ptr") else [])


def _shapes(config: PreTrainedConfig) -> dict[str, tuple[int, ...]]:
    import torch
    import transformers

    try:
        with torch.device("meta"):
            model = transformers.AutoModelForCausalLM.from_config(config)
    except (KeyError, ValueError) as error:
        raise Failure(
            f"transformers cannot build a model from this configuration: {error!r}. "
            "Check config_fields and config.json."
        ) from None
    return {name: tuple(tensor.shape) for name, tensor in model.state_dict().items()}


def _build(config: PreTrainedConfig, weights: dict[str, Tensor], dtype: str) -> PreTrainedModel:
    import torch
    import transformers

    from programs.sut.memory import require_room_for_weights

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
        "are not in the model": report["unexpected_keys"],
        "have the wrong shape": [key[0] for key in report["mismatched_keys"]],
    }
    if problems := [
        f"{len(keys)} {fault}, such as {min(keys)}" for fault, keys in faults.items() if keys
    ]:
        raise Failure(
            f"the weights do not match the model: {'; '.join(problems)}. Check the configuration "
            "and the key mapping."
        )
    for name, weight in model.named_parameters():
        if not weight.isfinite().all():
            raise Failure(f"{name} is not finite in {dtype}. Try dtype=bfloat16 or float32.")
    embeddings, head = model.get_input_embeddings().weight, model.get_output_embeddings().weight
    if getattr(config, "tie_word_embeddings", False) and not torch.equal(embeddings, head):
        raise Failure(
            "the configuration ties the output weights to the embeddings, but they differ in "
            "the checkpoint. Give config_fields:=tie_word_embeddings=false."
        )
    return model
