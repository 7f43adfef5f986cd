import random
import shutil

import pytest
import torch
import transformers
from engines import DEVICES, by_engine, by_generate, random_prompts
from support import demo_rows

from programs.llm.system import Prompt, Sampling
from programs.protocol import Failure
from programs.sut import linear, memory, runner
from programs.sut.model import choose_device, explaining_lack_of_memory, load_model
from programs.sut.one_at_a_time import OneAtATime
from programs.sut.placement import spread_over
from programs.sut.sampling import draw
from programs.sut.scheduler import PAGE_TOKENS, Scheduler, Sequence
from programs.sut.start import BATCHED_TYPES, Limits, serve, start_system


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", BATCHED_TYPES)
def test_tokens_equal_generate_with_slots_refilled_and_prompts_in_chunks(tiny_model, kind, device):
    path, prompts = tiny_model(kind), random_prompts()
    limits = Limits(2, 70, longest_prompt=300, batch_size=5, prefill_tokens=100)
    expected = by_generate(path, prompts, limits, device)
    assert len(set(map(len, expected))) > 5
    assert by_engine(path, prompts, limits, device) == expected


@pytest.mark.parametrize("device", DEVICES)
def test_tokens_equal_generate_on_a_real_model(smol, device):
    tokenizer = transformers.AutoTokenizer.from_pretrained(smol)
    prompts = tokenizer([row["input"] for row in demo_rows()[::3]]).input_ids
    limits = Limits(2, 24, max(map(len, prompts)), batch_size=3, prefill_tokens=100)
    assert by_engine(smol, prompts, limits, device) == by_generate(smol, prompts, limits, device)


def test_the_end_is_held_back_for_the_minimum_number_of_tokens(tiny_llama):
    prompts = random_prompts()
    unbounded = by_engine(tiny_llama, prompts, Limits(0, 30, 300, 8))
    assert min(map(len, unbounded)) < 12
    limits = Limits(12, 30, 300, 8)
    assert by_engine(tiny_llama, prompts, limits) == by_generate(tiny_llama, prompts, limits)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_half_precision_mostly_agrees(tiny_mixtral, dtype):
    prompts, limits = random_prompts(), Limits(2, 2, 300, 8)
    exact, rounded = (by_engine(tiny_mixtral, prompts, limits, dtype=d) for d in ("float32", dtype))
    assert sum(a == b for a, b in zip(exact, rounded, strict=True)) >= 12


def test_little_memory_means_fewer_in_flight_and_too_little_is_refused(tiny_llama, monkeypatch):
    prompts, limits = random_prompts(), Limits(2, 20, 300, 16)
    expected = by_engine(tiny_llama, prompts, limits)
    monkeypatch.setattr(runner, "free_bytes", lambda _: 150_000)
    assert by_engine(tiny_llama, prompts, limits) == expected
    monkeypatch.setattr(runner, "free_bytes", lambda _: 50_000)
    with pytest.raises(Failure, match=r"out of memory: .* one sample may need 320"):
        by_engine(tiny_llama, prompts, limits)


@pytest.mark.parametrize(
    ("change", "beams", "reason"),
    [({"sliding_window": 16}, 1, "sliding window"), ({}, 4, "4 beams")],
)
def test_what_cannot_be_batched_exactly_goes_through_generate(
    tiny_mixtral, tmp_path, capsys, change, beams, reason
):
    path = shutil.copytree(tiny_mixtral, tmp_path / "model")
    transformers.AutoConfig.from_pretrained(path, **change).save_pretrained(path)
    prompts, limits = random_prompts()[:6], Limits(5, 12, 300, 4, beams=beams)
    tokens = by_engine(path, prompts, limits)
    assert reason in capsys.readouterr().err
    assert tokens == by_generate(path, prompts, limits)
    assert tokens != by_engine(tiny_mixtral, prompts, Limits(5, 12, 300, 4))


def test_a_failed_allocation_is_explained():
    with pytest.raises(Failure, match="out of memory"), explaining_lack_of_memory():
        torch.empty(1 << 55)


def test_a_gpu_that_is_not_there_is_refused():
    with pytest.raises(Failure, match=r"sees \d+ GPUs"):
        choose_device("cuda:99")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"num_hidden_layers": 3}, "lacks .* of the model's weights"),
        ({"max_position_embeddings": 100}, "a prompt has 300 tokens"),
    ],
)
def test_a_model_that_would_give_wrong_tokens_is_refused(tiny_mixtral, tmp_path, change, complaint):
    path = shutil.copytree(tiny_mixtral, tmp_path / "model")
    transformers.AutoConfig.from_pretrained(path, **change).save_pretrained(path)
    with pytest.raises(Failure, match=complaint):
        by_engine(path, random_prompts(), Limits(2, 8, 300, 4))


@pytest.mark.parametrize("seed", range(10))
def test_the_scheduler_feeds_each_token_once_and_keeps_to_its_limits(seed):
    rng = random.Random(seed)
    scheduler = Scheduler(max_sequences=4, page_count=9, prefill_tokens=50)
    sequences = [
        Sequence(list(range(rng.randrange(1, 200))), rng.randrange(1, 70)) for _ in range(20)
    ]
    scheduler.waiting.extend(sequences)
    fed = {sequence: [] for sequence in sequences}
    while scheduler.waiting or scheduler.running:
        batch = scheduler.next_batch()
        assert batch.chunks
        assert sum(len(chunk.tokens) for chunk in batch.prefills) <= 50
        assert len(scheduler.running) <= 4
        assert sum(-(-s.cached // PAGE_TOKENS) for s in scheduler.running) <= 9
        for chunk in batch.chunks:
            sequence = chunk.sequence
            fed[sequence] += chunk.tokens
            if chunk.yields_token:
                sequence.generated.append(chunk.end)
            if len(sequence.generated) == sequence.max_new_tokens:
                scheduler.retire(sequence)
    assert all(fed[s] == list(range(len(s.prompt) + s.max_new_tokens - 1)) for s in sequences)


def test_a_model_that_cannot_fit_is_refused_before_it_loads(smol, monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda _: 400_000_000)
    numbers = r"weights take 0.538 GB in float32, and cpu has 0.4 GB free. Try dtype"
    with pytest.raises(Failure, match=numbers):
        by_engine(smol, [[1]], Limits(2, 2, 1, 1))


@pytest.mark.parametrize("kind", ["qwen2", "mixtral"])
def test_unpacked_weights_give_the_same_tokens(tiny_model, monkeypatch, kind):
    monkeypatch.setattr(linear, "_can_prepack", lambda _: False)
    path, prompts, limits = tiny_model(kind), random_prompts(), Limits(2, 20, 300, 5, 100)
    assert by_engine(path, prompts, limits) == by_generate(path, prompts, limits)


def test_the_cache_follows_the_tokens_in_flight_however_many_rows_there_are(tiny_llama):
    prompts = [[5] * 1000] + [[7] * 20] * 7
    system = start_system(tiny_llama, "cpu", "float32", Limits(8, 8, 1000, 8), eos_id=None)
    for _ in range(10):
        serve(system, [Prompt(prompt) for prompt in prompts])
        assert system._runner._cache.pages_touched == 16 + 7


def test_mixtral_is_spread_over_gpus_in_whole_layers_with_room_left_on_each():
    config, gb = transformers.MixtralConfig(), 10**9
    placed = spread_over({0: 80 * gb, 1: 40 * gb, 2: 80 * gb}, config, torch.bfloat16)
    gpus = [placed[f"model.layers.{number}"] for number in range(32)]
    assert gpus == sorted(gpus)
    assert 11 <= gpus.count(0) <= 14 and 5 <= gpus.count(1) <= 8 and 11 <= gpus.count(2) <= 14
    with pytest.raises(Failure, match=r"take 187 GB, .* have 80 \+ 80 GB free"):
        spread_over({0: 80 * gb, 1: 80 * gb}, config, torch.float32)


def test_sampling_depends_on_the_seed_and_not_on_the_batch_or_the_system(tiny_llama):
    prompts = [Prompt([5, 6, 7], sampling=Sampling(1.5, 0.9, 50, seed)) for seed in range(4)]
    systems = [start_system(tiny_llama, "cpu", "float32", Limits(8, 8, 3, n), 2) for n in (1, 4)]
    systems.append(OneAtATime(load_model(tiny_llama, "cpu", "float32"), Limits(8, 8, 3, 1), [2]))
    first, *others = (serve(system, prompts) for system in systems)
    assert others == [first, first] and len(set(map(tuple, first))) == 4


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({"temperature": 1}, [0.1, 0.6, 0.3]),
        ({"temperature": 0.5}, [0.022, 0.783, 0.196]),
        ({"temperature": 1, "top_k": 2}, [0, 0.667, 0.333]),
        ({"temperature": 1, "top_p": 0.7}, [0, 0.667, 0.333]),
    ],
)
def test_tokens_are_drawn_in_their_shares(options, shares):
    logits = torch.tensor([0.1, 0.6, 0.3]).log()
    drawn = [int(draw(logits, Sampling(**options), position)) for position in range(2000)]
    assert [drawn.count(token) / 2000 for token in range(3)] == pytest.approx(shares, abs=0.03)
