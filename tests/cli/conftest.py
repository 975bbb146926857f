import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from ipusim.cli import main

HERE = Path(__file__).parent


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """One folder for all tests, as compiled code is cached by its path."""
    folder = tmp_path_factory.mktemp("project")
    for source in [HERE / "vertices.cpp", *(HERE.parents[1] / "examples" / "demo").iterdir()]:
        shutil.copy(source, folder)
    return folder


@pytest.fixture
def cli(project, monkeypatch, capsys):
    """Runs a command line in this process, where a traceback would fail the test."""
    monkeypatch.chdir(project)

    def run(line, *more):
        status = main([*shlex.split(line), *map(str, more)])
        return Outcome(status, *capsys.readouterr())

    return run
