import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest

from verify.cli.program import run


@pytest.fixture
def specs():
    return Path(__file__).parents[1] / "specs"


@pytest.fixture
def cli(capsys):
    """Run a command line in this process, for its `status`, `out` and `err`."""

    def call(line):
        status = run(shlex.split(line))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return call
