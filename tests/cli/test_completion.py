import os
import pty
import select
import shutil
import subprocess
import sys

import pytest
from support import wait_until

RUN = "loadgen_output,task=mixtral,framework=torch"


@pytest.mark.parametrize(
    ("line", "candidates"),
    [
        ("byq", ["byqueries ", "byquery "]),
        ("--j", ["--json "]),
        ("--json byname model_m", ["model_mixtral_recipe "]),
        ("byquery loadg", ["loadgen_output"]),
        ("plan loadgen_output,ta", ["loadgen_output,task="]),
        (f"byquery {RUN},loadgen_scenario=Se", [f"{RUN},loadgen_scenario=Server"]),
        (
            "byquery downloaded,checkpoint,model_name=m",
            ["downloaded,checkpoint,model_name=mixtral"],
        ),
        ("byquery x --f", ["--fresh "]),
        ("byquery demo_dataset , get file", ["file_name "]),
        (f"byquery {RUN} , wh", ["why "]),
        ('byquery "a,b', []),
    ],
)
def test_candidates(axs, line, candidates):
    assert axs.run("--complete", line).stdout.strip("\n").splitlines() == candidates
    assert not (axs.work / "results").exists()


@pytest.mark.parametrize(
    "shell", [["bash", "--norc", "-i"], ["zsh", "-f", "-i"]], ids=lambda s: s[0]
)
def test_tab_in_a_real_shell(axs, shell):
    if not shutil.which(shell[0]):
        pytest.skip(f"{shell[0]} is not installed")
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    env = axs.env | {"PATH": path, "TERM": "xterm", "HOME": str(axs.home), "COLUMNS": "300"}
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    seen = bytearray()

    def type_until(keys, expected):
        os.write(screen, keys.encode())

        def has_appeared():
            while select.select([screen], [], [], 0)[0]:
                seen.extend(os.read(screen, 4096))
            return expected.encode() in seen

        wait_until(has_appeared, 30)

    with subprocess.Popen(["setsid", "--ctty", *shell], env=env, cwd=axs.home, **streams) as child:
        try:
            type_until(f'eval "$(axs completion {shell[0]})"; echo $((6 * 7))ready\n', "42ready")
            type_until("axs plan loadg\t,tas\tmix\t,fr\tt\t,dty\tbf\t\n", "To make")
        finally:
            child.kill()
    assert f"{RUN},dtype=bfloat16".encode() in seen
