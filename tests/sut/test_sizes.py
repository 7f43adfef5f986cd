"""A quantised model is sized as transformers will load it."""

import json

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from support import write
from transformers.integrations import hub_kernels
from transformers.quantizers import quantizer_mxfp4

from programs.protocol import Failure
from programs.sut import forecast, gpus, sizes
from programs.sut.model import load_model
from programs.sut.placement import spread_over

GB = 10**9
MXFP4 = {"quant_method": "mxfp4"}


def test_int8_mixtral_fits_one_gpu_of_80_gb():
    from torchao.quantization import FqnToConfig, Int8WeightOnlyConfig

    int8 = Int8WeightOnlyConfig(version=2)
    scheme = FqnToConfig({r"re:.*\.experts\.(gate_up|down)_proj": int8, "_default": int8})
    config = transformers.MixtralConfig()
    config.quantization_config = transformers.TorchAoConfig(scheme).to_dict()
    assert spread_over({0: 80 * GB}, config, torch.bfloat16) == {"": 0}
    with pytest.raises(Failure, match="take 47 GB"):
        spread_over({0: 40 * GB}, config, torch.bfloat16)


@pytest.mark.parametrize(("has_triton", "size"), [(True, "61.7"), (False, "234")])
def test_gpt_oss_is_placed_packed_only_where_its_kernels_run(monkeypatch, has_triton, size):
    monkeypatch.setattr(quantizer_mxfp4, "is_triton_available", lambda _: has_triton)
    monkeypatch.setattr(hub_kernels, "get_kernel", lambda *_, **__: None)
    config = transformers.GptOssConfig(quantization_config=MXFP4)
    with pytest.raises(Failure, match=f"take {size} GB"):
        spread_over({0: 40 * GB}, config, torch.bfloat16)


@pytest.mark.parametrize(
    ("method", "counts", "capability", "gigabytes"),
    [
        ("mxfp4", (117 * GB, 114.7 * GB), 9.0, 66),
        ("mxfp4", (117 * GB, 114.7 * GB), 7.0, 234),
        ("fp8", (671 * GB, 669 * GB), 9.0, 673),
        ("fp8", (671 * GB, 669 * GB), 8.0, 1342),
    ],
)
def test_the_forecast_goes_by_the_gpu(monkeypatch, method, counts, capability, gigabytes):
    monkeypatch.setattr(sizes, "find_spec", lambda _: True)
    monkeypatch.setattr(gpus, "compute_capability", lambda: capability)
    weights = sizes.Weights.counted(counts[0], {method: counts[1]})
    assert round(weights.loaded_bytes("bfloat16") / GB) == gigabytes


def test_a_dequantised_checkpoint_takes_what_was_forecast(tmp_path, monkeypatch):
    monkeypatch.setattr(quantizer_mxfp4, "is_triton_available", lambda _: False)
    monkeypatch.setattr(sizes, "find_spec", lambda name: name == "torch")
    widths = {"hidden_size": 64, "intermediate_size": 64, "vocab_size": 50, "head_dim": 8}
    config = transformers.GptOssConfig(num_hidden_layers=2, num_local_experts=4, **widths)
    transformers.GptOssForCausalLM(config).bfloat16().save_pretrained(tmp_path)
    tensors = load_file(file := tmp_path / "model.safetensors")
    for name in [name for name in tensors if name.endswith("_proj")]:
        experts, inputs, outputs = tensors.pop(name).shape
        tensors[f"{name}_scales"] = torch.zeros(experts, outputs, inputs // 32).byte()
        tensors[f"{name}_blocks"] = torch.zeros(experts, outputs, inputs // 32, 16).byte()
    save_file(tensors, file)
    saved = json.loads((tmp_path / "config.json").read_text())
    write(tmp_path / "config.json", saved | {"quantization_config": MXFP4})
    loaded = sum(weight.nbytes for weight in load_model(tmp_path, "cpu", "float32").parameters())
    assert forecast.weight_bytes(tmp_path, "float32") == loaded
