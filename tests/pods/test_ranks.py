"""`ipusim pod` under mpiexec."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ipusim.cli import main

from . import scenes
from .launching import LAYOUTS, job

pytestmark = pytest.mark.xdist_group("ranks")
SCENES = [sys.executable, scenes.__file__]


@pytest.fixture(scope="module")
def alone():
    return scenes.everything()


@pytest.mark.parametrize(("ranks", "over_tcp"), LAYOUTS)
def test_ranks_change_nothing_that_a_program_sees(alone, ranks, over_tcp):
    outcome = subprocess.run(job(ranks, SCENES, over_tcp), capture_output=True, text=True, timeout=300)
    assert outcome.returncode == 0, outcome.stderr
    assert json.loads(outcome.stdout) == alone


def processes_with(mark):
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if mark.encode() in (folder / "environ").read_bytes():
                found[int(folder.name)] = (folder / "cmdline").read_bytes().split(b"\0")
        except OSError:
            continue
    return found


@pytest.mark.parametrize("victim", ["program", "first rank", "last rank"])
def test_a_death_ends_the_job_and_leaves_no_process(victim, tmp_path):
    mark = str(tmp_path)
    with subprocess.Popen(
        job(2, [*SCENES, "spin"]), env=os.environ | {"TMPDIR": mark}, stdout=subprocess.PIPE, text=True
    ) as launcher:
        try:
            assert "spinning" in launcher.stdout.readline()  # It comes while the vertex still runs.
            running = processes_with(mark)
            ranks = sorted(number for number, words in running.items() if words[1:3] == [b"-m", b"ipusim"])
            (program,) = (
                number for number, words in running.items() if words[1:2] == [scenes.__file__.encode()]
            )
            os.kill(
                {"program": program, "first rank": ranks[0], "last rank": ranks[1]}[victim], signal.SIGKILL
            )
            assert launcher.wait(60) != 0
            deadline = time.monotonic() + 60
            while processes_with(mark):
                assert time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            for number in processes_with(mark):
                os.kill(number, signal.SIGKILL)
    assert not list(tmp_path.glob("ipusim-pod-*"))


def test_the_job_has_the_status_of_its_program(capsys):
    assert subprocess.run(job(2, ["sh", "-c", "exit 7"]), capture_output=True, timeout=120).returncode == 7
    missing = subprocess.run(job(2, ["no such program"]), capture_output=True, text=True, timeout=120)
    assert missing.returncode == 127 and "cannot run 'no such program'" in missing.stderr
    assert main(["pod"]) == 1 and "name the program" in capsys.readouterr().err
