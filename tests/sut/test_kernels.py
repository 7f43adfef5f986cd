"""Our bfloat16 kernels against torch's own operators in float32."""

import shutil
from functools import cache

import pytest
import torch
import transformers
from engines import random_prompts
from torch.nn.functional import silu

from programs.sut import kernels
from programs.sut.attention.base import Heads
from programs.sut.attention.choice import trial_outputs
from programs.sut.attention.packed import PackedAttention
from programs.sut.attention.portable import PortableAttention
from programs.sut.decoder import Decoder
from programs.sut.experts import LoopedExperts, PackedExperts
from programs.sut.kv_cache import KVCache
from programs.sut.scheduler import Scheduler, Sequence
from programs.sut.weights import Packed, Weights

CPU = torch.device("cpu")


def forget_the_library(patch):
    patch.setattr(kernels, "_library", cache(kernels._library.__wrapped__))


@pytest.fixture(scope="module", autouse=True, params=kernels.BUILDS)
def build(request):
    needs = kernels.BUILDS[request.param]
    if not (needs <= kernels._processor_features() and shutil.which("gcc")):
        pytest.skip(f"there is no gcc, or the processor lacks {request.param}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "_processor_features", lambda: needs)
        forget_the_library(patch)
        assert kernels.are_for(CPU, torch.bfloat16)
        yield


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def weights(is_int8, *shape):
    if is_int8:
        scales = torch.rand(*shape[:-1], 1) / 50 / shape[-1] ** 0.5
        return Weights(torch.randint(-128, 128, shape, dtype=torch.int8), scales)
    return Weights((torch.randn(shape) / shape[-1] ** 0.5).bfloat16())


def assert_close(ours, exact, share=0.01):
    assert ours.shape == exact.shape
    assert (ours.float() - exact).abs().max() <= share * exact.abs().max()


@pytest.mark.parametrize("is_int8", [False, True])
@pytest.mark.parametrize("is_gated", [False, True])
@pytest.mark.parametrize(("rows", "depth", "width"), [(1, 2, 1), (7, 48, 70), (800, 130, 192)])
def test_a_product_of_any_shape(is_int8, is_gated, rows, depth, width):
    given, inputs = weights(is_int8, width * (1 + is_gated), depth), torch.randn(rows, depth)
    exact = inputs.bfloat16().float() @ given.widened(torch.float32).T
    exact = silu(exact[:, :width]) * exact[:, width:] if is_gated else exact
    assert_close(Packed(given, is_gated)(inputs.bfloat16()), exact)


def test_int8_products_neither_overflow_nor_lose_small_inputs():
    depth = 14336  # Mixtral's.
    inputs = torch.stack([torch.ones(depth), torch.zeros(depth), *torch.randn(2, depth)]).bfloat16()
    inputs[2, 0], inputs[3, 0] = 300, torch.nan
    given = weights(True, 64, depth)
    given.values[0], given.values[1:, 0] = -128, 0
    ours, exact = Packed(given)(inputs), inputs.float() @ given.widened(torch.float32).T
    for row in range(3):
        assert_close(ours[row, :1], exact[row, :1])
        assert_close(ours[row, 1:], exact[row, 1:])
    assert ours[3].isnan().all()


@pytest.mark.parametrize("is_int8", [False, True])
@pytest.mark.parametrize("tokens", [1, 500])
def test_experts_of_which_some_get_no_token(is_int8, tokens):
    parts, inputs = (
        (weights(is_int8, 9, 80, 50), weights(is_int8, 9, 50, 40)),
        torch.randn(tokens, 50),
    )
    shares, chosen = torch.rand(tokens, 7).topk(3)
    wide = (Weights(part.widened(torch.float32)) for part in parts)
    exact = LoopedExperts(*wide, silu, torch.float32)(inputs.bfloat16().float(), chosen + 1, shares)
    assert_close(PackedExperts(*parts)(inputs.bfloat16(), chosen + 1, shares), exact, 0.02)


@pytest.mark.parametrize("heads", [(9, 3, 64), (2, 2, 128), (16, 2, 64)])
def test_attention_across_pages_and_chunks(heads):
    heads = Heads(*heads, scaling=0.3)
    exact = trial_outputs(PortableAttention, CPU, torch.float32, heads)
    assert_close(trial_outputs(PackedAttention, CPU, torch.bfloat16, heads), exact, 0.03)


def logits_of(kind, dtype):
    torch.manual_seed(0)
    sizes = {"hidden_size": 128, "intermediate_size": 72, "head_dim": 64, "vocab_size": 400}
    counts = {"num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 1}
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.08, **sizes, **counts)
    model = transformers.AutoModelForCausalLM.from_config(config).bfloat16().to(dtype)
    decoder, scheduler = Decoder(model), Scheduler(20, 99, 5000)
    scheduler.waiting.extend(Sequence(prompt, 1) for prompt in random_prompts())
    shapes = decoder.attention.page_shapes(decoder.heads)
    (cache := KVCache(99, 64, shapes, dtype, [CPU] * 2)).grow(batch := scheduler.next_batch())
    with torch.inference_mode():
        return decoder.logits(batch, cache, list(range(0, 1000, 10))).float(), decoder.attention


@pytest.mark.parametrize("kind", ["qwen2", "qwen3", "granitemoe"])
def test_a_whole_model_is_as_near_to_float32_as_it_is_without_them(kind, monkeypatch):
    exact, (ours, attention) = logits_of(kind, torch.float32)[0], logits_of(kind, torch.bfloat16)
    forget_the_library(monkeypatch)
    monkeypatch.setenv("PATH", "")  # So there is no compiler.
    plain, fallback = logits_of(kind, torch.bfloat16)
    assert (attention, fallback) == (PackedAttention, PortableAttention)
    assert (ours - exact).abs().mean() < 1.3 * (plain - exact).abs().mean() < 0.1 * exact.std()
