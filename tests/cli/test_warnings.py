"""Each warning is said once in a command."""

import pytest

STEP = "provides: step\nparameters: {n: {}}\ncheck: [echo, 'warning: from the check']"
STEP_PROGRAM = """
print("warning: from the program")
print("an ordinary line")
result.update(v=1, __caveats=["a caveat\\nwith a second line"])
"""
JOB_PROGRAM = """
import subprocess
for n in "12":
    subprocess.run([os.environ["AXS_PYTHON"], "-m", "axs_core", "byquery", f"step,n={n}"])
"""


@pytest.mark.parametrize(
    "words, ordinary_lines",
    [(["byquery", "job"], 2), (["--quiet", "byquery", "job"], 0), (["sweep", "step,n:=1:2"], 2)],
)
def test_nested_queries_and_sweeps_do_not_repeat_a_warning(axs, words, ordinary_lines):
    axs.recipe("step", STEP, STEP_PROGRAM)
    axs.recipe("job", "provides: job\ncheck: [echo, 'warning: from the check']", JOB_PROGRAM)
    shown = axs.run(*words).stderr
    texts = ["from the check", "from the program", "a caveat", "a second line", "an ordinary line"]
    assert list(map(shown.count, texts)) == [1, 1, 1, 1, ordinary_lines]
    logs = [log.read_text() for log in axs.work.glob("results/step*/axs.log")]
    assert logs == ["warning: from the program\nan ordinary line\n"] * 2


def test_a_provisional_dependency_is_mentioned_once_whatever_is_made_from_it(axs):
    doubt = 'result["__caveats"] = [{"message": "a stand-in", "watch": {"variables": ["MIRROR"]}}]'
    axs.recipe("data", "provides: data", doubt)
    axs.recipe("step", "provides: step\nparameters: {n: {}}\nneeds: {data: data}")
    axs.recipe("job", "provides: job", JOB_PROGRAM)
    assert axs.run("byquery", "job").stderr.count("a stand-in") == 1
    assert axs.run("byquery", "step,n=1").stderr.count("a stand-in") == 1
