"""The code that a GPU runs: on a GPU if there is one, and as far as it can be on a CPU."""

import json
import os
import threading
from collections import Counter
from itertools import chain

import pytest
import torch
import transformers
from engines import NO_GPU, by_engine, by_generate, random_prompts
from support import DEMO_ROWS, write
from torch.overrides import TorchFunctionMode

from programs.benchmark.datasets import Dataset
from programs.llm.system import Prompt
from programs.protocol import Failure
from programs.sut import decoder, experts, forecast, gpus, kernels
from programs.sut.attention import choice, fused
from programs.sut.attention.base import Heads
from programs.sut.engine import Engine
from programs.sut.model import choose_device
from programs.sut.placement import replica_groups
from programs.sut.start import Limits, open_replicas, serve, slow_run_warnings, start_system
from scripts import benchmark_sut, check_gpu

LIMITS = Limits(2, 12, 300, 5, 100)
# Each makes the host wait for a GPU. So does a copy from the host, as in torch.tensor.
WAITS = {"item", "tolist", "nonzero", "bincount", "cpu", "numpy", "tensor", "equal", "unique"}
WAITS |= {"__bool__", "__int__", "__index__", "__float__", "masked_select", "repeat_interleave"}


def plain_varlen(queries, keys, values, *, cu_seq_q, seqused_k, block_table, window_size, **rest):
    """As torch documents `varlen_attn`, which has no CPU kernel."""
    assert keys.shape[1] % 256 == 0 and rest["enable_gqa"]
    # With any window, the real kernel leaves its fast path for decodes.
    assert window_size == ((-1, -1) if rest["max_q"] == 1 else (-1, 0))
    assert {t.dtype for t in (cu_seq_q, seqused_k, block_table, rest["cu_seq_k"])} == {torch.int32}
    assert (rest["max_q"], rest["max_k"]) == (cu_seq_q.diff().max(), seqused_k.max())
    outputs = []
    for own, pages, used in zip(
        queries.split(cu_seq_q.diff().tolist()), block_table, seqused_k, strict=True
    ):
        k, v = (pool[pages].flatten(0, 1)[:used].transpose(0, 1) for pool in (keys, values))
        is_seen = torch.ones(len(own), used).tril(used - len(own) if window_size[1] == 0 else used)
        outputs.append(
            torch.nn.functional.scaled_dot_product_attention(
                own.transpose(0, 1), k, v, is_seen.bool(), scale=rest["scale"], enable_gqa=True
            ).transpose(0, 1)
        )
    return torch.cat(outputs)


@pytest.fixture(params=[fused.FlashAttention, fused.GatheredAttention])
def as_on_a_gpu(request, monkeypatch):
    monkeypatch.setattr(decoder, "attention_for", lambda *_: request.param)
    monkeypatch.setattr(experts, "LOOPED_ON", ())
    monkeypatch.setattr(fused, "varlen_attn", plain_varlen)
    monkeypatch.setattr(fused, "_MAX_GATHERED_TOKENS", 500)


@pytest.mark.parametrize("kind", ["qwen3", "mixtral"])
def test_it_gives_the_tokens_of_generate(tiny_model, as_on_a_gpu, kind):
    path, prompts = tiny_model(kind), random_prompts()
    assert by_engine(path, prompts, LIMITS) == by_generate(path, prompts, LIMITS)


class Waits(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_function__(self, function, types, arguments=(), options=None):
        self.counts[getattr(function, "__name__", "")] += 1
        return function(*arguments, **(options or {}))


def random_mixtral(layers, device="cpu", dtype=torch.float32):
    sizes = {"hidden_size": 256, "intermediate_size": 64, "vocab_size": 400}
    config = transformers.MixtralConfig(
        num_hidden_layers=layers, num_attention_heads=4, num_key_value_heads=2, **sizes
    )
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).to(device)
    return Engine(decoder.Decoder(model), LIMITS, [])


def waits_in(engine):
    with Waits() as waits:
        serve(engine, [Prompt(prompt) for prompt in random_prompts()[:7]])
    return sum(waits.counts[name] for name in WAITS)


def test_the_waits_in_a_step_do_not_grow_with_the_layers(as_on_a_gpu, monkeypatch):
    monkeypatch.setattr(fused, "varlen_attn", lambda queries, *_, **__: queries)
    assert waits_in(random_mixtral(1)) == waits_in(random_mixtral(3))
    monkeypatch.setattr(experts, "LOOPED_ON", ("cpu",))
    assert waits_in(random_mixtral(1)) < waits_in(random_mixtral(3))


def test_a_flash_kernel_that_fails_or_is_wrong_is_not_used(monkeypatch, capsys):
    arguments = torch.device("cpu"), torch.bfloat16, Heads(4, 2, 64, 0.125)
    assert choice.fused_attention_for(*arguments) is fused.GatheredAttention
    monkeypatch.setattr(fused, "varlen_attn", lambda queries, *_, **__: queries)
    assert choice.fused_attention_for(*arguments) is fused.GatheredAttention
    assert capsys.readouterr().err.count("paged FlashAttention fails") == 2
    monkeypatch.setattr(fused, "varlen_attn", plain_varlen)
    assert choice.fused_attention_for(*arguments) is fused.FlashAttention


@NO_GPU
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_cuda_takes_the_fused_kernels(dtype):
    device = torch.device("cuda", 0)
    assert choice.attention_for(device, dtype, Heads(32, 8, 128, 0.09)) is fused.FlashAttention
    assert experts.can_group(device, dtype)


@NO_GPU
def test_cuda_itself_counts_no_wait_for_each_layer(recwarn):
    counts = []
    for engine in [random_mixtral(layers, "cuda", torch.bfloat16) for layers in (1, 3)]:
        recwarn.clear()
        torch.cuda.set_sync_debug_mode("warn")
        serve(engine, [Prompt([5] * 9)] * 5)
        torch.cuda.set_sync_debug_mode("default")
        counts.append(len(recwarn))
    assert 0 < counts[0] == counts[1]


@pytest.mark.parametrize(
    ("weights", "asked", "sizes"),
    [
        (16, None, [1] * 8),
        (93, None, [2] * 4),
        (140, None, [4] * 2),
        (810, None, [8]),
        (16, 3, [2, 3, 3]),
    ],
)
def test_eight_gpus_of_80_gb_hold_as_many_replicas_as_fit(weights, asked, sizes):
    groups = replica_groups([80] * 8, weights, asked)
    assert list(map(len, groups)) == sizes and list(chain(*groups)) == list(range(8))


TWO_GPUS = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="there are no two GPUs")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=TWO_GPUS)])
def test_replicas_share_the_samples_and_give_the_same_tokens(tiny_llama, device):
    prompts = [Prompt(prompt) for prompt in random_prompts() * 2]
    responses, finished = {}, threading.Semaphore(0)
    with open_replicas(2, tiny_llama, device, "auto", LIMITS, None) as (system, count):
        for row, prompt in enumerate(prompts):
            system.submit(
                prompt,
                lambda first, row=row: responses.update({row: first}),
                lambda tokens, row=row: (responses[row].extend(tokens[1:]), finished.release()),
            )
        assert count == 2 and all(replica.samples for replica in system._replicas)
        assert all(finished.acquire(timeout=60) for _ in prompts)
    alone = serve(start_system(tiny_llama, device, "float32", LIMITS, None), prompts)
    assert [responses[row] for row in range(len(prompts))] == alone


@pytest.fixture
def fake_gpus(tmp_path, monkeypatch):
    write(tmp_path / "bin/nvidia-smi", "#!/bin/sh\necho 81559; echo 81559").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    for name in ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID"):
        monkeypatch.delenv(name, raising=False)


def test_a_run_on_the_cpu_beside_gpus_answers_only_while_they_are_hidden(
    fake_gpus, axs, tiny_mixtral
):
    query = f"loadgen_output,task=mixtral,framework=torch,model_path={tiny_mixtral},dtype=auto"
    query += f",dataset_path={DEMO_ROWS},total_sample_count=6,max_new_tokens=4,replicas=2"
    job = {"CUDA_VISIBLE_DEVICES": "", "SLURM_JOB_ID": 7}
    assert "NVIDIA" not in json.dumps(axs("plan", f"{query},device=cpu", env=job))
    assert "this Slurm job was not allocated a GPU" in json.dumps(axs("plan", query, env=job))
    assert "--gres=gpu:1" in axs.run("byquery", query, env=job).stderr.splitlines()[0]
    names = ("loaded_dtype", "replica_count", "accelerators")
    assert list(axs("byquery", query, ",", "slice", *names, env=job).values()) == ["float32", 2, 0]
    axs.run("byquery", query, "--strict+", status=1)


def test_a_run_without_a_compiler_says_so_ever_after(axs, tiny_mixtral):
    if not kernels.are_for(torch.device("cpu"), torch.bfloat16):
        pytest.skip("there is no gcc, or the processor lacks avx2")
    query = f"loadgen_output,task=mixtral,framework=torch,model_path={tiny_mixtral},device=cpu"
    query += f",dataset_path={DEMO_ROWS},total_sample_count=3,max_new_tokens=2,dtype=bfloat16"
    write(axs.home / "bin/gcc", "#!/bin/sh\nexit 1").chmod(0o755)
    axs.run("byquery", query, env={"PATH": f"{axs.home}/bin:{os.environ['PATH']}"})
    assert "it ran without axs's CPU kernels" in axs.run("--strict", "byquery", query).stderr
    assert slow_run_warnings(tiny_mixtral, "cpu", "bfloat16", LIMITS) == []


@pytest.mark.parametrize(
    ("cuda", "cause"), [(None, "built without CUDA"), ("13.0", "driver for CUDA 13")]
)
def test_gpus_that_torch_cannot_use_are_refused(fake_gpus, monkeypatch, cuda, cause):
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    for device in (None, "cuda"):
        with pytest.raises(Failure, match=cause):
            forecast.warning_lines({"device": device}, None)
        with pytest.raises(Failure, match=cause):
            choose_device(device)
    assert choose_device("cpu") == "cpu" and not forecast.warning_lines({"device": "cpu"}, None)
    assert not forecast.warning_lines({"__awaits_environment": True}, None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert choose_device(None) == "cpu" and len(forecast.warning_lines({}, None)) == 1


def test_a_login_node_without_a_driver_can_still_plan(fake_gpus, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(gpus, "are_present", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    with pytest.raises(Failure, match="driver"):
        forecast.warning_lines({}, None)
    write(tmp_path / "sbatch", "").chmod(0o755)
    monkeypatch.setenv("SLURM_CONF", "slurm.conf")
    assert len(forecast.warning_lines({}, None)) == 1
    with pytest.raises(Failure, match="driver"):
        choose_device(None)


def test_the_plan_refuses_them(fake_gpus, axs, tiny_llama):
    query = f"loadgen_output,task=llama2,framework=torch,model_path={tiny_llama}"
    job = {"SLURM_JOB_ID": 7, "CUDA_VISIBLE_DEVICES": 99}  # No torch can use that one.
    assert "device=cpu" in axs.run("plan", query, env=job, status=2).stderr


def test_only_the_gpus_that_hold_tensors_are_counted(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "max_memory_allocated", [10**9, 512, 0, 10**6].__getitem__)
    assert gpus.count_in_use() == 2


def test_what_float32_costs_and_what_does_not_fit_is_said_beforehand(
    fake_gpus, monkeypatch, tmp_path
):
    def said(**request):
        return " ".join(forecast.warning_lines(request, None, 46_700_000_000, is_timed=True))

    monkeypatch.setattr(gpus, "obstacle", lambda _: None)
    assert "several times slower" in said(dtype="float32", __defaults=["dtype"])
    assert "186.8 GB in float32, and this machine's GPUs have 171 GB. Give" in said(dtype="float32")
    assert said(dtype="auto") == "" and "85.5 GB" in said(dtype="auto", device="cuda:1")
    assert "186.8 GB in bfloat16 for 2 replicas" in said(dtype="auto", replicas=2)
    write(tmp_path / "config.json", {})
    with pytest.raises(Failure, match="names no dtype"):
        forecast.resolved_dtype("auto", tmp_path)


def test_the_plan_says_that_a_model_does_not_fit(axs):
    said = axs.run("plan", "loadgen_output,task=deepseek_r1,framework=torch,device=cpu")
    assert "does not fit: its weights take 2684 GB" in said.stdout


def test_the_gpu_script_writes_rows_that_the_benchmark_reads(tmp_path):
    check_gpu.save_rows(tmp_path / "rows.jsonl", 3, 100)
    assert len(Dataset(tmp_path / "rows.jsonl", benchmark_sut.TASK).draw(3)) == 3
