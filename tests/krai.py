"""KRAI's axs beside ours, and model-written stand-ins for what their entries would fetch."""

import shutil
import subprocess
import sys
import zipfile

from support import Axs, outside_checkout, write

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def commit_all(source):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "--initial-branch=main"], ["add", "."], ["commit", "-m", "first"]):
        subprocess.run(["git", *identity, "-C", source, *words], check=True, capture_output=True)


def publish(axs, name, files):
    """A repository that stands in for github.com/NAME, at either spelling of its URL."""
    source = axs.home / "hub" / f"{name}.git"
    for path, content in files.items():
        write(source / path, content)
    commit_all(source)
    axs.env |= {"AXS_MIRRORS": f"https://github.com={axs.home.as_uri()}/hub", "AXS_OFFLINE": "1"}
    return source


def offer_wheel(axs, name, version, files, requires=None):
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = files | {
        f"{info}/METADATA": metadata + (f"Requires-Dist: {requires}\n" if requires else ""),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    path = write(axs.home / "wheels" / f"{name}-{version}-py3-none-any.whl", b"")
    with zipfile.ZipFile(path, "w") as wheel:
        for member, text in files.items():
            wheel.writestr(member, text)
    axs.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(path.parent)}


def pair(home, checkout=None):
    """Both tools on one work collection."""
    checkout = checkout or outside_checkout("AXS_TEST_KRAI_AXS")
    ours, theirs = Axs(home), Axs(home, [sys.executable, checkout / "axs"])
    for tool in (ours, theirs):
        tool.env |= {"AXS_OFFLINE": "1", "PIP_NO_INDEX": "1", "GIT_ALLOW_PROTOCOL": "file"}
        tool.env |= {"HOME": str(home), "PYTHONDONTWRITEBYTECODE": "1"}
    home.mkdir(exist_ok=True)
    return ours, theirs


def attach_axs2mlperf(axs):
    copy = shutil.copytree(outside_checkout("AXS_TEST_AXS2MLPERF"), axs.work / "axs2mlperf")
    axs("bypath", copy, ",", "attach")


def add_package(axs, name, version=None, source=""):
    """An installed package that holds just one module."""
    data = {"package_name": name, "package_version": version, "desired_python_version": PYTHON}
    parents = {"_parent_entries": [["^", "byname", "base_pip_package"]]}
    axs.entry(name, {"tags": ["python_package"], "rel_install_dir": "install"} | parents | data)
    module = f"{name}.py" if source else "unused.py"
    write(axs.work / name / "install/lib/site-packages" / module, source)
