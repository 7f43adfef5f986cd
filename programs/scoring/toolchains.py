"""How MBXP's six languages are built and run, and a program in each that is known to be right."""

from __future__ import annotations

import sys
from dataclasses import dataclass

from programs.scoring.runner import PASSED

PROBE_OUTPUT = b"42"

# The official scorer uses exec: the code is not __main__, has no stdin, and fails if it calls
# sys.exit, even with 0.
_PYTHON_RUNNER = f"""
import os, sys
sys.stdin.close()
exec(open("program.py", encoding="utf-8").read(), {{}})
sys.stdout.flush()
os._exit({PASSED})
"""


@dataclass(frozen=True)
class Toolchain:
    file_name: str
    run: tuple[str, ...]
    probe: str
    install_hint: str
    build: tuple[str, ...] = ()
    built_status: int = 0
    passed_status: int = 0

    @property
    def commands(self) -> list[str]:
        """The commands that must be installed."""
        return [argv[0] for argv in (self.build, self.run) if argv and argv[0] != "./program"]


TOOLCHAINS = {
    "python": Toolchain(
        "program.py",
        run=(sys.executable, "-I", "-X", "utf8", "-c", _PYTHON_RUNNER),
        passed_status=PASSED,
        probe="print(6 * 7)\n",
        install_hint="Repair this Python installation.",
    ),
    "cpp": Toolchain(
        "program.cpp",
        build=("g++", "program.cpp", "-o", "program"),
        run=("./program",),
        probe="#include <bits/stdc++.h>\nint main() { std::cout << 6 * 7; }\n",
        install_hint="Install g++ (on Debian: apt-get install g++).",
    ),
    "ruby": Toolchain(
        "program.rb",
        run=("ruby", "program.rb"),
        probe="puts 6 * 7\n",
        install_hint="Install ruby (on Debian: apt-get install ruby).",
    ),
    "php": Toolchain(
        "program.php",
        run=("php", "program.php"),
        probe="<?php echo 6 * 7;\n",
        install_hint="Install php (on Debian: apt-get install php-cli).",
    ),
    "javascript": Toolchain(
        "program.js",
        run=("node", "program.js"),
        probe='console.log(require("lodash").multiply(6, 7));\n',
        install_hint="Install node, then run: npm install -g lodash",
    ),
    # The official scorer expects tsc to report errors, since it has no types for `assert`.
    "typescript": Toolchain(
        "program.ts",
        build=("tsc", "program.ts", "--target", "es5", "--lib", "es2016"),
        built_status=2,
        run=("node", "program.js"),
        probe="import * as assert from 'assert'\nassert.ok(true);\nconsole.log(6 * 7);\n",
        install_hint=(
            "Install node, then run: npm install -g typescript@5 "
            "(later versions cannot target ES5)."
        ),
    ),
}
