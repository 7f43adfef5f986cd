import os
import signal
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest
from completions import Completions
from declared import write_allowances
from hypothesis import settings
from support import NLTK_DATA, ROOT, SMOL, SMOL_COMMIT, Axs, demo_rows
from web import Server

# Test workers share the cores, and threads that spin while they wait would starve each other.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["TOKENIZERS_PARALLELISM"] = "false"

# A shell starts a background job with SIGINT ignored, and axs rightly keeps ignoring it. Unlike
# SIG_IGN, a handler is not inherited: pytest stays immune, and tests can interrupt what they start.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, lambda *_: None)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# What --quick runs: the tests in these places that use none of these fixtures, and have
# no time limit of their own.
CORE = ["language", "store", "resolve", "cli", "test_architecture.py"]
HEAVY_FIXTURES = {"tiny_tokenizer", "smol"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the core, which needs no torch")
    parser.addoption("--not-quick", action="store_true", help="run what --quick leaves out")
    parser.addoption("--cold", action="store_true", help="start every process without fork servers")


def pytest_configure(config):
    """xdist's workers inherit the fork servers' folder. The servers end when it is deleted."""
    if sys.platform == "linux" and not (hasattr(config, "workerinput") or config.option.cold):
        folder = tempfile.TemporaryDirectory(prefix="axs-forks-")
        os.environ["TEST_FORK_FOLDER"] = folder.name
        config.add_cleanup(folder.cleanup)


def pytest_ignore_collect(collection_path, config):
    # Other test files import packages that the light environment lacks.
    if config.getoption("quick") and collection_path.match("test_*.py"):
        return not is_core(collection_path)
    return None


def pytest_collection_modifyitems(config, items):
    items.sort(
        key=is_long, reverse=True
    )  # At the end, a long test would leave the other cores idle.
    if (quick := config.getoption("quick")) or config.getoption("not_quick"):
        config.hook.pytest_deselected(items=[item for item in items if is_quick(item) != quick])
        items[:] = [item for item in items if is_quick(item) == quick]


def is_core(path):
    places = (ROOT / "tests" / place for place in CORE)
    # The crowds and kills in test_faults.py take too long for a quick run.
    return path.name != "test_faults.py" and any(map(path.is_relative_to, places))


def is_long(item):
    return item.get_closest_marker("timeout") is not None


def is_quick(item):
    return is_core(item.path) and not is_long(item) and HEAVY_FIXTURES.isdisjoint(item.fixturenames)


@pytest.fixture(scope="session", autouse=True)
def only_declared_packages(tmp_path_factory):
    write_allowances(path := tmp_path_factory.mktemp("declared") / "allowances.json")
    os.environ.update(TEST_ALLOWANCES=str(path), PYTHONPATH=str(ROOT / "tests/startup"))


@pytest.fixture(scope="session", autouse=True)
def sentence_data_at_hand():
    """Otherwise each test that scores would try to download it."""
    os.environ["NLTK_DATA"] = str(NLTK_DATA)


@pytest.fixture
def axs(tmp_path):
    return Axs(tmp_path.resolve()).with_warm_index()


@pytest.fixture
def server():
    server = Server()
    yield server
    server.close()


@pytest.fixture
def completions(tiny_tokenizer):
    server = Completions(tiny_tokenizer)
    yield server
    server.close()


@pytest.fixture(scope="session")
def smol():
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.txt", "model.safetensors"]
    return Path(snapshot_download(SMOL, revision=SMOL_COMMIT, allow_patterns=patterns))


@pytest.fixture(scope="session")
def tiny_tokenizer():
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import PreTrainedTokenizerFast

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=400,
        special_tokens=["<unk>", "<s>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([row["input"] for row in demo_rows()], trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, unk_token="<unk>", bos_token="<s>", eos_token="</s>"
    )


def save_tiny_model(kind, folder, tokenizer):
    """Random weights, large enough that each token depends on the whole context."""
    import torch
    import transformers

    torch.manual_seed(0)
    experts = {"num_local_experts": 4} if kind in ("mixtral", "granitemoe") else {}
    rotary = {"rotary_dim": 4} if kind == "gptj" else {}
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(tokenizer),
        hidden_size=48,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=6,
        num_key_value_heads=2,
        max_position_embeddings=2048,
        initializer_range=0.3,
        eos_token_id=tokenizer.eos_token_id,
        **experts,
        **rotary,
    )
    model = transformers.AutoModelForCausalLM.from_config(config)
    with torch.no_grad():
        model.lm_head.weight[tokenizer.eos_token_id] *= 2.5  # So that responses end, unevenly.
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory, tiny_tokenizer):
    return cache(lambda kind: save_tiny_model(kind, tmp_path_factory.mktemp(kind), tiny_tokenizer))


@pytest.fixture(scope="session")
def tiny_mixtral(tiny_model):
    return tiny_model("mixtral")


@pytest.fixture(scope="session")
def tiny_llama(tiny_model):
    return tiny_model("llama")
