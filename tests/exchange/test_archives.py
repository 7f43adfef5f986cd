"""`export` and `import`."""

import io
import json
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES, write

from axs_core.errors import AxsError
from axs_core.exchange.manifest import Manifest


def states(rows):
    return [row["state"] for row in rows]


def rewrite(path, change):
    """`change` gets the members' contents by name."""
    with tarfile.open(path) as tar:
        members = {member.name: tar.extractfile(member).read() for member in tar}
    change(members)
    with tarfile.open(path, "w") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))


def test_a_result_arrives_with_what_it_was_made_from(axs, there, make):
    download = make()
    assert states(axs("export", "counted", "all.tar")) == ["copied"] * 2
    assert states(there("import", "../all.tar")) == ["copied"] * 2
    assert there.get("counted", "size") == 18
    assert there.get("counted", "text") == str(there.path(download))
    assert there.states() == ["complete"] * 2 and there("gc") == []
    assert all(row["ok"] for row in there("verify"))
    assert states(there("import", "../all.tar")) == ["present"] * 2
    assert len(axs("export", "counted", "all.tar", "--dependencies-")) == 1


def test_a_run_brings_its_score_and_its_adopted_model(axs, there, tiny_llama):
    axs("adopt", "downloaded,checkpoint,model_name=llama2", tiny_llama)
    rows = write(axs.home / "rows.json", [{"input": "Count to three.", "output": "1, 2, 3"}])
    query = f"loadgen_output,task=llama2,framework=torch,dataset_path={rows},max_new_tokens=3"
    scores = axs.get(query, "accuracy_dict")
    assert "is not sent" in axs.run("export", "loadgen_output", "run.tar").stderr
    there("import", "../run.tar")
    done = there.run("--json", "byquery", query, ",", "get", "accuracy_dict")
    assert json.loads(done.stdout) == scores and "making" not in done.stderr
    model = there.path("downloaded,checkpoint,model_name=llama2")
    assert there.work in model.parents and (model / "model.safetensors").is_file()
    assert all(row["ok"] for row in there("verify"))


def test_another_entry_of_the_same_name_is_kept_apart(axs, there, make):
    make(on=there, content=b"theirs")
    make(content=b"ours, which is longer")
    axs("export", "counted", "all.tar")
    download, counted = (row["name"] for row in there("import", "../all.tar"))
    assert download.endswith("-2")
    with open(there("byname", counted, ",", "get", "text"), "rb") as file:
        assert file.read() == b"ours, which is longer"
    assert states(there("import", "../all.tar")) == ["present"] * 2


def test_an_export_goes_on_from_its_draft(axs, make):
    make(content=bytes(range(256)) * 400)
    axs("export", "counted", "all.tar")
    whole = (axs.home / "all.tar").read_bytes()
    (axs.home / "all.tar").unlink()
    assert "File too large" in axs.with_file_limit(51200).fails("export", "counted", "all.tar")
    assert [path.stat().st_size for path in axs.home.glob("*all.tar*")] == [51200]
    axs("export", "counted", "all.tar")
    assert [path.read_bytes() for path in axs.home.glob("*all.tar*")] == [whole]


def test_damage_on_either_side_leaves_no_entry(axs, there, make):
    download = make()
    axs("export", download, "all.tar")
    archive = axs.home / "all.tar"
    whole = archive.read_bytes()
    write(archive, whole.replace(b"to be or", b"to be OR"))
    assert "does not match its checksum" in there.fails("import", archive)
    for length in (700, 1024, whole.index(b"axs-export.json")):
        assert "not a complete export" in there.fails("import", write(archive, whole[:length]))
    assert there.states() == []
    assert [row["reason"] for row in there("gc")] == ["partial transfer"]

    assert "is not an export" in axs.fails("export", download, "source/text.bin", status=2)
    write(axs.path(download), "changed")
    assert "is damaged" in axs.fails("export", download, "other.tar")


@pytest.mark.parametrize(
    ("name", "file_name"),
    [
        ("../up", "f"),
        (".hidden", "f"),
        ("a", "../../../up"),
        ("a", "/tmp/up"),
        ("a", "data_axs.json"),
    ],
)
def test_an_archive_cannot_write_outside(axs, there, make, name, file_name):
    axs("export", make(), "all.tar")

    def change(members):
        key = next(key for key in members if key.startswith("entries/"))
        manifest = Manifest.decode(members.pop(key), key)
        manifest.name, manifest.files = name, {file_name: manifest.files["text.bin"]}
        members |= {manifest.key: manifest.encode(), "../../up": b"x"}

    rewrite(axs.home / "all.tar", change)
    assert "cannot be used" in there.fails("import", "../all.tar")
    assert there.states() == [] and not list(axs.home.parent.glob("**/up"))


def test_code_comes_in_only_on_trust(axs, there):
    axs.entry("tool", {"tags": ["tool"], "sum": ["^^", "add"]}, "def add(): return 1 + 2")
    axs("export", "tool", "tool.tar")
    assert "add --trust+" in there.fails("import", "../tool.tar")
    there("import", "../tool.tar", "--trust+")
    assert there("byname", "tool", ",", "get", "sum") == 3


def test_an_export_of_format_1_still_opens(there):
    there("import", FIXTURES / "export_format_1.tar")
    assert there.get("counted", "size") == 18 and all(row["ok"] for row in there("verify"))


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "a", "..", "0" * 64]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["a", "size", "sha256", "mtime_ns"]), inner, max_size=3)
    ),
)


@given(st.sampled_from(["format", "name", "data", "files", "needs", "accompanies"]), JSON)
def test_a_description_is_taken_whole_or_refused_in_words(field, value):
    manifest = Manifest("a", {"tags": []}, {"f": {"sha256": "0" * 64, "size": 1, "mtime_ns": 1}})
    content = json.dumps(json.loads(manifest.encode()) | {field: value}).encode()
    try:
        decoded = Manifest.decode(content, manifest.key)
    except AxsError:
        return
    assert (decoded.name, decoded.data, decoded.files) == (
        manifest.name,
        manifest.data,
        manifest.files,
    )
