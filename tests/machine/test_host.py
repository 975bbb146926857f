"""A host that cannot run a chip says why."""

import platform
import re
import subprocess
import sys
import threading

import pytest

import ipusim
from ipusim.machine.host import jit
from machine.bare import CODE, load, on_workers, words

LIMITED = """
import resource, sys
import ipusim
resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
graph = ipusim.Graph(ipusim.Target())
try:
    ipusim.Engine(graph, ipusim.program.Sync(), threads=1, **{sys.argv[2]: True}).run()
    print("ran")
except ipusim.Error as error:
    print(error)
"""


@pytest.mark.parametrize(("name", "known"), [("AMD64", "x86-64"), ("arm64", "aarch64")])
def test_other_names_of_known_hosts(monkeypatch, name, known):
    monkeypatch.setattr(platform, "machine", lambda: name)
    assert jit.architecture() == known


@pytest.mark.parametrize("name", ["riscv64", "ppc64le", "armv7l", "i686"])
def test_an_unknown_host_is_named(monkeypatch, name):
    monkeypatch.setattr(platform, "machine", lambda: name)
    with pytest.raises(ipusim.Error, match=f"x86-64 and aarch64.*{name}"):
        ipusim.Chip(ipusim.Target(tiles=1))


@pytest.mark.skipif(sys.platform != "linux", reason="other hosts ignore the limit")
@pytest.mark.parametrize("option", ["sanitize", "profile"])
def test_the_address_space_that_a_refusal_asks_for_is_about_right(option):
    def under(gibibytes):
        command = [sys.executable, "-c", LIMITED, str(int(gibibytes * 2**30)), option]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    message = under(1.5)
    assert "`ulimit -v` allows 1.5 GiB" in message
    needed = float(re.search(r"needs about ([\d.]+) GiB of address space", message)[1])
    assert under(1.1 * needed) == "ran\n"
    assert "address space" in under(0.8 * needed)


def test_a_refused_thread_is_an_error_and_the_chip_runs_afterwards(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    body = "setzi $m0, 99999\nzero $m1\n1: add $m1, $m1, 1\nbrnzdec $m0, 1b\nst32 $m1, $m13, 0"
    chip = load(on_workers(body), tiles=8, threads=37, translate=False)  # No other test has this pool.
    everyone = dict.fromkeys(range(8), CODE)
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", refuse)
        with pytest.raises(ipusim.Error, match=r"thread.*address space.*threads=1"):
            chip.call(everyone)
    chip.call(everyone)
    assert [words(chip, 1, tile) for tile in range(8)] == [[100_000]] * 8
