import gzip
import io
import os
import random
import shutil
import tarfile
import zipfile

import pytest
from support import write

from programs.fetch.extract import extract
from programs.protocol import Failure


def tar_of(*members, mode="w"):
    """A member is a name with bytes for a file, or with a type and a target for a link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as tar:
        for name, content, *target in members:
            info = tarfile.TarInfo(name)
            if target:
                info.type, info.linkname = content, target[0]
            else:
                info.size = len(content)
            tar.addfile(info, None if target else io.BytesIO(content))
    return buffer.getvalue()


def zip_of(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, "x")
    return buffer.getvalue()


@pytest.mark.parametrize("kind", ["tar", "gztar", "xztar", "bztar", "zip"])
def test_each_format(axs, kind):
    write(axs.home / "src/top/sub/a é.txt", "alpha")
    write(axs.home / "src/top/run.sh", "").chmod(0o755)
    archive = shutil.make_archive(axs.home / "pack", kind, axs.home / "src", "top")
    folder = axs.path(f"extracted,archive_path={archive},strip_components=1")
    assert (folder / "sub/a é.txt").read_text() == "alpha"
    assert os.access(folder / "run.sh", os.X_OK)


def test_a_gz_file_and_its_replacement(axs):
    for content in (b"one", b"two"):
        write(axs.home / "rows.pkl.gz", gzip.compress(content))
        path = axs.path("extracted,archive_path=rows.pkl.gz")
        assert (path.name, path.read_bytes()) == ("rows.pkl", content)


def test_links_that_stay_inside_are_kept(tmp_path):
    members = ("d/a", b"x"), ("d/b", tarfile.SYMTYPE, "../d/a"), ("c", tarfile.LNKTYPE, "d/a")
    folder = extract(write(tmp_path / "t", tar_of(*members)), tmp_path / "out")
    assert (folder / "d/b").read_text() == (folder / "c").read_text() == "x"


@pytest.mark.parametrize(
    "make",
    [
        lambda _: tar_of(("../escaped", b"x")),
        lambda outside: tar_of((f"{outside}/escaped", b"x")),
        lambda outside: tar_of(("d", tarfile.SYMTYPE, str(outside)), ("d/escaped", b"x")),
        lambda _: tar_of(("d", tarfile.SYMTYPE, ".."), ("d/escaped", tarfile.SYMTYPE, "x")),
        lambda _: tar_of(("a", tarfile.SYMTYPE, "."), ("b", tarfile.SYMTYPE, "a/..")),
        lambda _: tar_of(("a", tarfile.LNKTYPE, "../mine"), ("a", b"x")),
        lambda _: tar_of(("a", tarfile.FIFOTYPE, "")),
        lambda _: zip_of("../escaped"),
        lambda _: zip_of("..\\escaped"),
    ],
)
def test_nothing_is_written_outside(tmp_path, make):
    mine = write(tmp_path / "mine", "mine")
    with pytest.raises(Failure):
        extract(write(tmp_path / "archive", make(tmp_path)), tmp_path / "out")
    assert sorted(os.listdir(tmp_path)) == ["archive", "mine", "out"]
    assert mine.read_text() == "mine"


NOISE = random.Random(0).randbytes(20_000)


@pytest.mark.parametrize(
    "content",
    [
        tar_of(("a", b"x"), ("b", b"y"))[:1024],
        tar_of(("a", NOISE))[:9000],
        tar_of(("a", NOISE), mode="w:gz")[:-6],
        gzip.compress(NOISE)[:9000],
        zip_of("a")[:-30],
        b"not an archive",
        b"",
    ],
    ids=["between members", "in a member", "tar.gz", "gz", "zip", "text", "empty"],
)
def test_a_cut_archive_is_never_taken_for_a_whole_one(tmp_path, content):
    with pytest.raises(Failure):
        extract(write(tmp_path / "archive.x", content), tmp_path / "out")


def test_a_downloaded_archive_is_unpacked_under_its_classic_name(axs, server):
    server.files["/pack.tar"] = tar_of(("./top/a", b"alpha"))
    archive = axs.path(f"downloaded,url={server.url}/pack.tar")
    folder = axs.path(f"extracted,archive_path={archive},strip_components=2")
    assert (folder, (folder / "a").read_text()) == (
        axs.work / "extracted_pack.tar/extracted",
        "alpha",
    )
    assert axs.states() == ["complete", "complete"]
