"""What a download or an extraction leaves. Every source here is a local file."""

import hashlib
import os
import shutil
import subprocess
import tarfile
import zipfile
from unittest import mock

from web import STORAGE

from golden.bench import UNAVAILABLE, files_in
from golden.recipes import BUNDLED, arguments_of

FILES = {"top/a.txt": "alpha", "top/sub/b.txt": "beta"}


def _left_by(result):
    if result.path.is_file():
        return {result.path.name: result.path.read_text()}
    files = files_in(result.path).items()
    return {name: path.read_text() for name, path in files if not name.startswith(".git/")}


def _source(bench, folder):
    for name, text in FILES.items():
        bench.write(f"{folder}/{name}", text)
    return bench.home / folder


def archives(bench):
    with tarfile.open(tar := bench.home / "files.tar.gz", "w:gz") as archive:
        archive.add(_source(bench, "packed") / "top", "top")
    with zipfile.ZipFile(zipped := bench.home / "files.zip", "w") as archive:
        for name, text in FILES.items():
            archive.writestr(name, text)
    yield "extract_archive", "zip", _left_by(bench.make("extracted", archive_path=zipped))
    stripped = bench.make("extracted,strip_components=1", archive_path=tar)
    yield "extract_archive", "tar, stripped", _left_by(stripped)


def downloads(bench):
    url = (_source(bench, "storage/set") / "top/a.txt").as_uri()
    yield "download_url", "a file", _left_by(bench.make("downloaded", url=url))

    sums = (f"{hashlib.md5(text.encode()).hexdigest()}  ./{name}\n" for name, text in FILES.items())
    bench.write("storage/metadata/set.md5", "".join(sums))
    bench.write("storage/metadata/set.uri", f"{STORAGE}/set\n")
    shutil.copytree(bench.model, bench.home / "hub/lab/tiny")
    bench.write("hub/lab/tiny/README.md", "A tiny model.")
    home = bench.home.as_uri()
    with mock.patch.dict(
        os.environ, AXS_MIRRORS=f"{STORAGE}={home}/storage;https://huggingface.co={home}/hub"
    ):
        listed = bench.make("downloaded", r2_list=f"{STORAGE}/metadata/set.uri")
        yield "download_r2_list", "a folder", _left_by(listed)
        for case, only in {"whole": False, "tokenizer only": True}.items():
            model = bench.make("downloaded,hf_model,repo_id=lab/tiny", tokenizer_only=only)
            yield "download_hf_model", case, list(files_in(model.path))

    output = UNAVAILABLE
    if shutil.which("rclone"):
        config = bench.write("rclone.conf", "[lab]\ntype = local\n")
        with mock.patch.dict(os.environ, RCLONE_CONFIG=str(config)):
            output = _left_by(bench.make("downloaded", rclone_path=f"lab:{bench.home}/storage/set"))
    yield "download_rclone", "a folder", output


def checkouts(bench):
    folder = _source(bench, "project")
    git = ["git", "-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for words in (
        "init -q",
        "add .",
        "commit -qm one",
        "tag v1",
        "rm -q top/a.txt",
        "commit -qm two",
    ):
        subprocess.run(
            [*git, *words.split()], check=True, env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        )
    for checkout in ("HEAD", "v1"):
        result = bench.make("git_repo", url=folder.as_uri(), checkout=checkout)
        yield "git_checkout", checkout, {"name": result["repo_name"], "files": _left_by(result)}


def published_files(_):
    """These recipes only tell a download where their files are, and what their checksums are."""
    for name, spec in BUNDLED.items():
        if name.startswith(("dataset_", "model_", "grader_")):
            yield name, "source", arguments_of(spec)[1:]


CASES = [archives, downloads, checkouts, published_files]
