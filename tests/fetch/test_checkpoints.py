import shutil

import pytest
from support import SMOL, SMOL_COMMIT, write
from web import STORAGE

from programs.fetch.checkpoint import require_complete
from programs.protocol import Failure

MIXTRAL = "downloaded,checkpoint,model_name=mixtral"
TOKENIZER = (
    "/hub/mistralai/Mixtral-8x7B-Instruct-v0.1/resolve/a60832cb6c88d5cb6e507680d0e9996fbad77050"
)


@pytest.fixture
def files(axs, server, tiny_mixtral):
    axs.env["AXS_MIRRORS"] = f"{STORAGE}={server.url};https://huggingface.co={server.url}/hub"
    return {path.name: path.read_bytes() for path in tiny_mixtral.iterdir()}


def test_a_hub_model_is_pinned_and_shares_the_cache(axs, smol):
    query = f"downloaded,hf_model,repo_id={SMOL},revision={SMOL_COMMIT}"
    assert (axs.path(query) / "model.safetensors").samefile(f"{smol}/model.safetensors")
    assert axs.get(query, "commit") == SMOL_COMMIT
    assert not (axs.path(f"{query},tokenizer_only+") / "model.safetensors").exists()


def test_offline_uses_the_hub_cache_or_says_that_it_cannot(axs, smol):
    query = f"downloaded,hf_model,repo_id={SMOL},revision={SMOL_COMMIT}"
    empty = {"AXS_OFFLINE": 1, "HF_HUB_CACHE": axs.home / "empty"}
    assert "not in the Hugging Face cache" in axs.fails("byquery", query, env=empty)
    assert axs.get(query, "commit", env={"AXS_OFFLINE": 1}) == SMOL_COMMIT


def test_a_checkpoint_without_a_tokenizer_is_completed(axs, server, files):
    tokenizer = {name: files.pop(name) for name in list(files) if "tokenizer" in name}
    server.publish("mixtral-8x7b-model-checkpoint", "mixtral", files)
    server.files |= {f"{TOKENIZER}/{name}": data for name, data in tokenizer.items()}
    assert (axs.path(MIXTRAL) / "tokenizer.json").read_bytes() == tokenizer["tokenizer.json"]


def test_a_bad_shard_fails_and_only_it_is_fetched_again(axs, server, files):
    server.publish("mixtral-8x7b-model-checkpoint", "mixtral", files)
    server.files["/mixtral/model.safetensors"] = b"rot"
    server.faults["/mixtral/model.safetensors"] = [503, 503]  # Lets the other files finish first.
    assert "model.safetensors has md5" in axs.fails("byquery", MIXTRAL)
    server.files["/mixtral/model.safetensors"] = files["model.safetensors"]
    require_complete(axs.path(MIXTRAL))
    assert len(server.headers_for("/mixtral/config.json")) == 1


def test_a_list_cannot_write_outside_its_entry(axs, server, files):
    server.publish("mixtral-8x7b-model-checkpoint", "mixtral", {"../../../escaped": b"x"})
    assert "a path inside the folder" in axs.fails("byquery", MIXTRAL)
    assert not list(axs.home.rglob("escaped"))


def test_the_members_checkpoint_skips_its_second_copy(axs, server, files):
    host = "https://llama2.mlcommons-storage.org"
    query = "downloaded,checkpoint,model_name=llama2"
    server.publish("llama-2-70b-chat-hf", "data", files | {"w.bin": b"x", ".git/HEAD": b"x"}, host)
    path = axs.path(query, env={"AXS_MIRRORS": f"{host}={server.url}", "CF_ACCESS_TOKEN": "sesame"})
    assert sorted(p.name for p in path.iterdir()) == sorted(files)
    assert "sesame" not in str(server.requests)
    offline = {"AXS_OFFLINE": 1, "CF_ACCESS_TOKEN": ""}
    assert "for MLCommons members" in axs.fails("byquery", query, "--fresh+", env=offline)


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("tokenizer.json", None, "has no tokenizer"),
        ("config.json", None, "has no config.json"),
        ("model.safetensors", None, "lacks model.safetensors"),
        ("model.safetensors", slice(-10), "is cut short"),
    ],
)
def test_an_incomplete_folder_is_refused(tmp_path, tiny_mixtral, name, content, complaint):
    folder = shutil.copytree(tiny_mixtral, tmp_path / "model")
    whole = (folder / name).read_bytes()
    (folder / name).unlink()
    if content:
        write(folder / name, whole[content])
    with pytest.raises(Failure, match=complaint):
        require_complete(folder)
