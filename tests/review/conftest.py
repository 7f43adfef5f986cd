import io
import os
import signal
import subprocess
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest import mock

import pytest
from support import Axs, with_forks

from axs_core.cli.main import main


class InProcess(Axs):
    """Runs each command in this process, since starting Python takes longer than most commands."""

    def run(self, *words, status=0, env=None):
        env = self.env | {key: str(value) for key, value in with_forks(env or {}).items()}
        with (
            mock.patch.dict(os.environ, env, clear=True),
            mock.patch.object(signal, "signal"),  # pytest keeps its own handlers.
            chdir(self.home),
            redirect_stdout(io.StringIO()) as stdout,
            redirect_stderr(io.StringIO()) as stderr,
        ):
            returned = main(list(map(str, words)))
        assert returned == status, stderr.getvalue()
        return subprocess.CompletedProcess(words, returned, stdout.getvalue(), stderr.getvalue())


@pytest.fixture
def axs(tmp_path):
    return InProcess(tmp_path.resolve()).with_warm_index()
