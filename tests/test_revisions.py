import subprocess
import sys

import pytest
from golden import files, timing
from golden.bench import about
from golden.recipes import BUNDLED
from revisions import TIMING, WITHOUT_OUTPUTS, problems_of
from support import ROOT


def test_each_recipe_gives_the_golden_outputs_of_its_revision():
    command = [sys.executable, ROOT / "tests/revisions.py", "--check"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout or done.stderr


def test_each_recipe_has_a_revision_with_golden_outputs():
    assert [name for name, spec in BUNDLED.items() if not spec["revision"]] == []
    paths = {name: files.path_of(name, spec["revision"]) for name, spec in BUNDLED.items()}
    assert {name for name, path in paths.items() if not path.exists()} == set(WITHOUT_OUTPUTS)


def test_each_change_to_the_timing_code_has_been_judged():
    accepted = files.read(TIMING)
    changed = [name for name, code in timing.checksums().items() if accepted.get(name) != code]
    assert not changed, (
        f"The timing code in {changed} has changed. If stored measurements would now be wrong, "
        "raise `revision` in their recipes. Either way, then run: "
        "python tests/revisions.py --accept-timing"
    )


def test_recording_adds_cases_and_never_changes_one(tmp_path):
    path, present = tmp_path / "recipe.1.yaml", {"old": [1, 3], "new": about([1.0], within=0.1)}
    files.add_new_cases(path, {"old": [1, 2]})
    assert files.add_new_cases(path, present) == ["new"]
    assert files.read(path) == present | {"old": [1, 2]}

    def count(**outputs):
        return len(list(problems_of("recipe", path, outputs, is_complete=True)))

    assert count(old=[1, 2], new=about([1.05], within=0.1)) == 0
    assert count(old=[1, 2], new=about([1.2], within=0.1)) == 1
    assert count(**present) == count(old=[1, 2]) == 1


@pytest.mark.parametrize(
    ("name", "code", "reworded", "changed"),
    [
        ("a.py", "def f(x): return 0", 'def f(x: int):\n "Why."\n return 0 # So.', "def f(x): 0"),
        ("a.c", "int x = 1;", "/* Why. */\nint x=1; // So.", "int x = 2;"),
    ],
)
def test_only_code_counts_as_a_change_to_timing(name, code, reworded, changed):
    assert timing.code_of(name, code) == timing.code_of(name, reworded)
    assert timing.code_of(name, code) != timing.code_of(name, changed)
