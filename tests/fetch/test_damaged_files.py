"""Files that are cut short, empty, or something else under the right name."""

import io
import os
import shutil
import zipfile

import gguf
import numpy
import pytest
import torch
from bundled import run_request
from safetensors.torch import save
from support import write

from programs.endpoint.check import check_endpoint
from programs.fetch import gguf_file
from programs.fetch.checkpoint import require_complete, require_tokenizer
from programs.fetch.shards import require_whole_shard
from programs.models import convert
from programs.protocol import Failure

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 99\n"
PLACEHOLDERS = [
    ("", "is empty"),
    (POINTER, "is a Git LFS pointer.*git lfs pull"),
    ("\n<!DOCTYPE html>\n<html>403 Forbidden</html>", "is a web page.*download it again"),
]


def torch_bytes(saved=None, is_zip=True, **options):
    buffer = io.BytesIO()
    saved = {"weight": torch.ones(40)} if saved is None else saved
    torch.save(saved, buffer, _use_new_zipfile_serialization=is_zip, **options)
    return buffer.getvalue()


def write_gguf(path):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_custom_alignment(64)
    writer.add_token_list(["a", "bc"])
    writer.add_token_types([1, 3])
    writer.add_tensor("a", numpy.ones(5, numpy.float16))
    blocks = numpy.ones((4, 144), numpy.uint8)  # No padding follows, so each byte counts.
    writer.add_tensor("b", blocks, raw_dtype=gguf.GGMLQuantizationType.Q4_K)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.fixture(params=["a.safetensors", "zip.bin", "legacy.pth", "a.gguf"])
def shard(request, tmp_path):
    path = tmp_path / request.param
    if path.suffix == ".gguf":
        return write_gguf(path)
    if path.suffix == ".safetensors":
        return write(path, save({"weight": torch.ones(40)}))
    return write(path, torch_bytes(is_zip=path.stem == "zip"))


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "model/config.json", {"model_type": "llama"})
    return write(tmp_path / "model/tokenizer.json", {"model": {}}).parent


def test_a_shard_that_is_cut_anywhere_is_refused(shard):
    require_whole_shard(shard)
    for size in range(shard.stat().st_size - 1, 0, -1):
        os.truncate(shard, size)
        with pytest.raises(Failure, match=f"{shard.name} is cut short.*download it again"):
            require_whole_shard(shard)


@pytest.mark.parametrize(("content", "complaint"), PLACEHOLDERS, ids=["empty", "lfs", "html"])
def test_a_placeholder_for_a_shard_is_named(shard, content, complaint):
    with pytest.raises(Failure, match=f"{shard.name} {complaint}"):
        require_whole_shard(write(shard, content))


@pytest.mark.parametrize("protocol", [2, 4])
def test_the_size_of_a_legacy_file_is_known_to_the_byte(tmp_path, protocol):
    names = "float64 float32 float16 bfloat16 float8_e4m3fn int64 int32 int16 int8 uint8 uint16"
    names += " bool complex64 complex128"
    tensors = {name: torch.ones(7).to(getattr(torch, name)) for name in names.split()}
    layer = torch.nn.Linear(3, 2)
    others = [tensors["float32"][2:], layer, layer.state_dict(), numpy.ones(3), {1}, torch.ones(0)]
    whole = torch_bytes([tensors, others], is_zip=False, pickle_protocol=protocol)
    require_whole_shard(write(tmp_path / "a.pt", whole))
    with pytest.raises(Failure, match=f"it has {len(whole) - 1:,} of {len(whole):,} bytes"):
        require_whole_shard(write(tmp_path / "a.pt", whole[:-1]))


def test_checking_a_legacy_file_runs_none_of_it(tmp_path):
    class Builder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    require_whole_shard(write(tmp_path / "a.pt", torch_bytes(Builder(), is_zip=False)))
    assert not (tmp_path / "made").exists()


def test_another_zip_file_is_no_checkpoint(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.pt", "w") as archive:
        archive.writestr("notes.txt", "text")
    with pytest.raises(Failure, match="is not a PyTorch file"):
        require_whole_shard(tmp_path / "a.pt")


def test_gguf_block_sizes_are_those_of_the_gguf_package():
    assert gguf_file._BLOCKS.items() <= gguf.GGML_QUANT_SIZES.items()


def test_each_pytorch_shard_is_checked_for_a_run_and_for_conversion(folder):
    names = [f"pytorch_model-0000{n}-of-00002.bin" for n in (1, 2)]
    write(folder / "pytorch_model.bin.index.json", {"weight_map": dict(enumerate(names))})
    write(folder / names[0], torch_bytes())
    request = {"checkpoint_path": str(folder), "config_path": "org/name", "key_mapping_path": None}
    request["config_fields"] = []
    for check in (lambda: require_complete(folder), lambda: convert.check(request)):
        with pytest.raises(Failure, match=f"lacks {names[1]}"):
            check()
        write(folder / names[1], torch_bytes(is_zip=False)[:-1])
        with pytest.raises(Failure, match=f"{names[1]} is cut short"):
            check()
        write(folder / names[1], torch_bytes(is_zip=False))
        check()
        (folder / names[1]).unlink()


@pytest.mark.parametrize(
    "name",
    ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors.index.json"],
)
def test_a_damaged_json_file_is_named(folder, name):
    for content, complaint in [*PLACEHOLDERS, ('{"a": {"b', "is cut short")]:
        write(folder / name, content)
        with pytest.raises(Failure, match=f"/{name} {complaint}"):
            require_complete(folder)


def test_a_damaged_sentencepiece_model_is_named(tmp_path):
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["a b c"]), model_writer=model, model_type="char", minloglevel=2
    )
    whole = model.getvalue()
    require_tokenizer(write(tmp_path / "tokenizer.model", whole).parent)
    cuts = [(whole[:size], "is cut short") for size in (*range(1, 80), -1)]
    for content, complaint in [*PLACEHOLDERS, *cuts]:
        with pytest.raises(Failure, match=rf"tokenizer\.model {complaint}"):
            require_tokenizer(write(tmp_path / "tokenizer.model", content).parent)


def test_the_weights_that_a_server_is_to_load_are_checked(folder):
    def check(arguments):
        unset = run_request(framework="openai")
        command = f"sh {arguments} {{port}}"
        check_endpoint(unset | {"model_path": str(folder), "server_command": command})

    first = write_gguf(folder / "a-00001-of-00002.gguf")
    with pytest.raises(Failure, match=r"lacks a-00002-of-00002\.gguf"):
        check(f"-m {first}")
    second = shutil.copy(first, folder / "a-00002-of-00002.gguf")
    write(folder / "model.safetensors", POINTER)
    check(f"-m {first} --draft /only/in/a/container.gguf")
    os.truncate(second, 500)
    with pytest.raises(Failure, match=r"00002\.gguf is cut short"):
        check(f"--model={{model}}/{first.name}")
    with pytest.raises(Failure, match="git lfs pull"):
        check("{model}")


def test_adopt_refuses_damaged_weights(axs, folder):
    shard = write(folder / "pytorch_model.bin", torch_bytes()[:-1])
    offers = {"downloaded,hf_model,repo_id=a/b": folder, "downloaded,url=file:///a.bin": shard}
    for query, path in offers.items():
        assert "pytorch_model.bin is cut short" in axs.fails("adopt", query, path)
    rows = write(axs.home / "rows.pkl", POINTER)
    assert "git lfs pull" in axs.fails("adopt", "downloaded,dataset_name=mixtral", rows)
    write(shard, torch_bytes())
    axs("adopt", "downloaded,hf_model,repo_id=a/b", folder)
