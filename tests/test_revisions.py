import json

import pytest
from revisions import BUNDLED, DECISIONS, present_state, program_of
from sources import modules_behind
from support import ROOT

# What a scorer imports to start, to refuse a bad file, or for another command: none of it scores.
PLUMBING = ("protocol", "imports", "inputs", "fetch.")


def test_each_change_to_a_bundled_program_has_been_judged():
    decided = json.loads(DECISIONS.read_text())
    changed = [name for name, state in present_state().items() if decided.get(name) != state]
    assert not changed, (
        f"The code of {changed} has changed. If their results would now differ, raise `revision` "
        "in their recipes. Either way, then run: python tests/revisions.py"
    )


@pytest.mark.parametrize("name", [name for name, spec in BUNDLED.items() if not spec["revision"]])
def test_a_recipe_without_a_revision_lists_its_code_and_is_remade_by_itself(name):
    spec, left_out = BUNDLED[name], tuple(f"programs.{module}" for module in PLUMBING)
    paths = [f"{ROOT}/{m.replace('.', '/')}.py" for m in modules_behind(program_of(spec), left_out)]
    assert spec["auto_update"] and paths
    assert [path for path in paths if not path.startswith(tuple(spec["sources"]))] == []
