"""Quantises a model's weights to int8 with torchao. It needs no calibration data."""

from __future__ import annotations

import sys
from pathlib import Path

from programs import imports
from programs.fetch.checkpoint import require_complete, weight_files
from programs.fetch.tokenizer_files import read_json_object
from programs.inputs import path_at_hand
from programs.llm.lineage import Lineage
from programs.llm.tokenizers import load_tokenizer
from programs.models.check import check_source
from programs.models.convert import FOLDER
from programs.models.requests import ModelRequest
from programs.protocol import Failure, caveat, read_request, read_request_to_check, write_result

_EXPERTS = r"re:.*\.experts\.(gate_up|down)_proj"  # Experts are not nn.Linear layers.


def main() -> None:
    if sys.argv[1:] == ["check"]:
        _check(read_request_to_check())
        return
    imports.quieten_torchao()
    import torch
    import transformers
    from torchao.quantization import FqnToConfig, Int8WeightOnlyConfig

    from programs.sut.model import has_experts, load_config, load_model

    request: ModelRequest = read_request()
    source, lineage = Path(request["model"]["path"]), Lineage.of(request["model"])
    _refuse_quantized(source)
    int8 = Int8WeightOnlyConfig(version=2)
    with_experts = FqnToConfig({_EXPERTS: int8, "_default": int8})
    scheme = transformers.TorchAoConfig(with_experts if has_experts(load_config(source)) else int8)
    model = load_model(source, "cpu", request["dtype"], quantization_config=scheme)
    model.save_pretrained(FOLDER)
    load_tokenizer(source).save_pretrained(FOLDER)
    require_complete(FOLDER)

    quantized = sum(w.numel() for w in model.parameters() if type(w) is not torch.nn.Parameter)
    share = quantized / model.num_parameters()
    if not share:
        raise Failure(f"{source} has no linear layer that torchao can quantise.")
    step = f"{share:.0%} of the weights quantised to int8 with a scale for each row, by torchao"
    Lineage(lineage.source, (*lineage.steps, step), "int8").write(FOLDER)
    result = {
        "file_name": str(FOLDER),
        "quantized_share": round(share, 4),
        "weight_bytes": sum(path.stat().st_size for path in weight_files(FOLDER)),
    }
    warning = f"only {share:.0%} of its weights are int8. The embeddings and output layer are not"
    write_result(result, [caveat(warning)] if share < 0.5 else [])


def _check(request: ModelRequest) -> None:
    check_source(request)
    if source := path_at_hand(request, "model", "model_path"):
        _refuse_quantized(source)
        Lineage.of({"path": source})


def _refuse_quantized(source: Path) -> None:
    if read_json_object(source / "config.json").get("quantization_config"):
        raise Failure(f"{source} is quantised already. Use the original model.")
