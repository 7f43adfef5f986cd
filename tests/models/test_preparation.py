"""`converted` and `quantized`."""

import json

import pytest
import torch
import transformers
from safetensors.torch import load_file
from support import write

from programs.llm.lineage import Lineage
from programs.llm.system import Prompt
from programs.models import convert, key_mapping
from programs.protocol import Failure
from programs.sut.model import load_model
from programs.sut.one_at_a_time import OneAtATime
from programs.sut.start import Limits, serve, start_system


@pytest.fixture
def converting(tmp_path, monkeypatch):
    """Converts in this process, which spares a start of torch for each case."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(convert.imports, "for_running", lambda _: None)

    def run(saved, base, dtype="float32", **more):
        torch.save(saved, "saved.pt")
        unset = dict.fromkeys(["tokenizer_path", "key_mapping_path"]) | {"config_fields": []}
        paths = {"checkpoint_path": "saved.pt", "config_path": str(base), "dtype": dtype}
        convert.convert(unset | paths | more)
        return load_file(tmp_path / "checkpoint/model.safetensors")

    return run


def test_a_converted_and_quantised_model_runs_and_is_described(axs, tiny_llama):
    weights = load_file(tiny_llama / "model.safetensors")
    renamed = {f"module.{k.replace('model.', 'net.')}": v for k, v in weights.items()}
    torch.save({"epoch": 3, "state_dict": renamed | {"steps": torch.ones(1)}}, axs.home / "last.pt")
    write(axs.home / "keys.json", "\ufeff" + json.dumps({r"^net\.": "model.", "^steps$": None}))
    settings = f"checkpoint_path=last.pt,config_path={tiny_llama},key_mapping_path=keys.json"
    converted = axs.path(f"converted,{settings}")
    stored = load_file(converted / "model.safetensors")
    assert all(torch.equal(stored[name], weight.bfloat16()) for name, weight in weights.items())

    quantized = axs.path(f"quantized,model_path={converted}")
    assert torch.int8 in {t.dtype for t in load_file(quantized / "model.safetensors").values()}
    lineage = Lineage.of({"path": quantized})
    assert (lineage.source, len(lineage.steps), lineage.quantized_to) == ("last.pt", 2, "int8")

    prompts, limits = [Prompt(list(range(5, 5 + n))) for n in (3, 40)], Limits(8, 8, 40, 4)
    batched = start_system(quantized, "cpu", "float32", limits, 2)
    stock = OneAtATime(load_model(quantized, "cpu", "float32"), limits, batched.eos_ids)
    assert serve(batched, prompts) == serve(stock, prompts)

    query = "submission,task=llama2,division=open,submitter=Acme,rehearsal+,profile=demo"
    query += f",model_path={quantized},max_new_tokens=3,loadgen_scenario=Offline,official_checks-"
    fields = json.loads(next(axs.path(query).rglob("measurements.json")).read_text())
    assert (fields["starting_weights_filename"], fields["weight_data_types"]) == ("last.pt", "int8")
    assert all(step in fields["weight_transformations"] for step in lineage.steps)


def test_a_conversion_does_not_choose_between_weights(converting, tiny_llama):
    weights = load_file(tiny_llama / "model.safetensors")
    averaged = {name: weight / 2 for name, weight in weights.items()}
    with pytest.raises(Failure, match=r"state_dict.*model"):
        converting({"model": weights, "state_dict": averaged}, tiny_llama)
    with pytest.raises(Failure, match="tie_word_embeddings=false"):
        converting(weights, tiny_llama, config_fields=["tie_word_embeddings=true"])
    with pytest.raises(Failure, match="swiglu"):
        converting(weights, tiny_llama, config_fields=["hidden_act=swiglu"])
    saved = {"state_dict": {"layers": 2}, "model": weights, "module": weights}
    assert converting(saved, tiny_llama).keys() == weights.keys()


def fuse_attention(weights, groups):
    fused = dict(weights)
    for layer in range(2):
        names = [f"model.layers.{layer}.self_attn.{kind}_proj.weight" for kind in "qkv"]
        turns = zip(*(fused.pop(name).chunk(groups) for name in names), strict=True)
        fused[names[0].replace("q_proj", "qkv")] = torch.cat([p for turn in turns for p in turn])
    return fused


def test_a_training_folder_needs_no_config_json(axs, tiny_llama):
    weights = load_file(tiny_llama / "model.safetensors")
    keys = write(axs.home / "keys.json", {"qkv": ["q_proj", "k_proj", "v_proj"]})
    folder = write(axs.home / "step_9/optimizer.pt", "never read").parent
    torch.save({"model": fuse_attention(weights, 1)}, folder / "ckpt.pt")
    torch.save({"state": {0: {"exp_avg": torch.ones(1)}}, "param_groups": []}, folder / "adam.pt")
    query = (
        f"converted,checkpoint_path={folder},tokenizer_path={tiny_llama},key_mapping_path={keys}"
    )
    assert "config_fields:=" in axs.fails("byquery", query, status=2)
    query += ",dtype=float32,config_fields:=model_type=llama:vocab_size=400:hidden_size=48"
    query += ":intermediate_size=64:num_hidden_layers=2:num_attention_heads=6"
    query += ":num_key_value_heads=2:rope_theta=500.0"
    assert "rms_norm_eps, hidden_act" in axs.fails("byquery", query)
    query += ":rms_norm_eps=1e-6:hidden_act=silu"
    stored = load_file(axs.path(query) / "model.safetensors")
    assert all(torch.equal(stored[name], weight) for name, weight in weights.items())
    config = json.loads((axs.path(query) / "config.json").read_text())
    assert config["rope_parameters"]["rope_theta"] == 500


def test_heads_that_take_turns_are_split(converting, tiny_llama, tmp_path):
    weights = load_file(tiny_llama / "model.safetensors")
    rule = {"qkv": {"split": ["q_proj", "k_proj", "v_proj"], "groups": 2}}
    keys = write(tmp_path / "keys.json", rule)
    stored = converting(fuse_attention(weights, 2), tiny_llama, key_mapping_path=keys)
    assert all(torch.equal(stored[name], weight) for name, weight in weights.items())
    with pytest.raises(Failure, match="Did you mean rms_norm_eps"):
        converting(weights, tiny_llama, config_fields=["rms_norm_esp=1e-5"])


def test_experts_are_converted_under_their_published_names(converting, tiny_mixtral):
    weights = load_file(tiny_mixtral / "model.safetensors")
    stored = converting(weights, tiny_mixtral)
    assert stored.keys() == weights.keys()
    assert all(torch.equal(stored[name], weights[name]) for name in weights)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"lm_head.weight": None}, "1 are missing, such as lm_head.weight"),
        ({"extra.weight": torch.ones(1)}, "extra.weight"),
        ({"model.norm.weight": torch.ones(3)}, "shape"),
        ({"model.norm.weight": torch.full([48], 1e6)}, "finite.*float16"),
        ({"model.norm.weight": torch.ones(48, dtype=torch.int8)}, "it is quantised"),
        ({"module.lm_head.weight": torch.ones(1)}, "two tensors are named"),
        ({"trainer": json.JSONDecoder}, "could run code"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(converting, tiny_llama, change, complaint):
    with pytest.raises(Failure, match=complaint):
        converting(load_file(tiny_llama / "model.safetensors") | change, tiny_llama, "float16")


@pytest.mark.parametrize("mapping", ['["a"]', '{"(": "a"}', '{"a": "\\\\2"}', '{"a": 1}', "a: b"])
def test_a_bad_key_mapping_is_refused(tmp_path, mapping):
    with pytest.raises(Failure, match="It must be like"):
        key_mapping.read_key_mapping(write(tmp_path / "keys.json", mapping))


def test_experts_are_quantised_too(axs, tiny_mixtral):
    query = f"quantized,model_path={tiny_mixtral}"
    stored = load_file(axs.path(query) / "model.safetensors")
    experts = [t for name, t in stored.items() if "experts" in name and t.shape[-1] > 1]
    assert {tensor.dtype for tensor in experts} == {torch.int8}
    prompts, limits = [Prompt(list(range(5, 5 + n))) for n in range(3, 40, 3)], Limits(2, 2, 40, 4)
    stock = serve(OneAtATime(load_model(axs.path(query), "cpu", "float32"), limits, [2]), prompts)
    assert serve(start_system(axs.path(query), "cpu", "float32", limits, 2), prompts) == stock
    rounded = serve(start_system(axs.path(query), "cpu", "bfloat16", limits, 2), prompts)
    assert sum(a == b for a, b in zip(rounded, stock, strict=True)) >= 9
    text = write(axs.home / "text.txt", "The cat sat on the mat, and then it left. " * 9)
    before, after = (
        axs.get(f"perplexity,text_path={text},model_path={path}", "token_nll")
        for path in (tiny_mixtral, axs.path(query))
    )
    assert after != before and after == pytest.approx(before, rel=0.05)


def test_experts_of_an_unaligned_width_can_be_run_by_transformers(tiny_mixtral, tmp_path):
    config = transformers.AutoConfig.from_pretrained(tiny_mixtral, intermediate_size=77)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    logits = load_model(tmp_path, "cpu", "float32")(torch.tensor([[5, 6]])).logits
    assert logits.isfinite().all()
