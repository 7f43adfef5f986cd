"""Runs the commands of the README and the tutorial in one shell, and compares what they print."""

import ast
import re
import shlex
import subprocess

import pytest
from paced import paced_server
from support import ROOT, with_forks, write

README, TUTORIAL = ROOT / "README.md", ROOT / "docs/tutorial.md"
# The tests run inside what these set up. test_installation.py installs the wheel.
SETTING_UP = re.compile(r"^(scripts/|source |pip install ).*\n", re.MULTILINE)


def script_of(page):
    """Also what each command of a `console` block should print, by the file that it prints to."""
    script, expected = "", {}
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        if kind == "sh":
            script += block
            continue
        assert kind == "console"
        for command, output in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.M):
            name = f"{page.stem}-{len(expected)}.txt"
            script += f"{command} > {name}\n" if output else f"{command}\n"
            expected |= {name: output} if output else {}
    return SETTING_UP.sub("", script), expected


@pytest.fixture
def url(tmp_path):
    with paced_server(tmp_path, ttft_ms=10, tpot_ms=2) as url:
        yield url


@pytest.mark.timeout(900)
def test_the_readme_and_the_tutorial(axs, smol, url):
    (readme, shown), (tutorial, also_shown) = script_of(README), script_of(TUTORIAL)
    script = (readme + tutorial).replace("http://127.0.0.1:8000", url)
    write(
        axs.home / "manual.sh", f'axs() {{ {shlex.join(map(str, axs.command))} "$@"; }}\n{script}'
    )
    subprocess.run(
        ["bash", "-eux", "manual.sh"],
        cwd=axs.home,
        env=with_forks(axs.env),
        stdin=subprocess.DEVNULL,
        check=True,
    )
    assert shown and also_shown
    for name, output in (shown | also_shown).items():
        printed = ast.literal_eval((axs.home / name).read_text())
        assert printed == pytest.approx(ast.literal_eval(output), rel=0.01)
    assert "<svg" in (axs.home / "curves.html").read_text()
    assert 'failures="0"' in (axs.home / "junit.xml").read_text()


def test_quickstart_runs_the_query_that_the_readme_shows():
    (query,) = re.findall(r"^query=(.*)", (ROOT / "scripts/quickstart").read_text(), re.M)
    assert f"$ axs byquery {query} , get accuracy_dict\n" in README.read_text()


def anchors_of(page):
    text = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_of_the_manual_leads_somewhere():
    broken = []
    for page in (README, *ROOT.glob("docs/**/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken
