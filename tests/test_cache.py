"""The disk cache survives what happens to files, and never gives a stale answer."""

import json
import os
import signal
import subprocess
import sys

import pytest

from ipusim import cache

SOURCE = """
#include <poplar/Vertex.hpp>
#include "offset.h"
struct Add : poplar::Vertex {
  poplar::InOut<unsigned> x;
  void compute() { *x = *x + OFFSET + EXTRA; }
};
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("IPUSIM_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def python(code):
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_an_entry_is_made_once(folder):
    assert cache.remember("test", "key", lambda: b"first") == b"first"
    assert cache.remember("test", "key", lambda: b"second") == b"first"


def test_keys_tell_parts_apart():
    assert len({cache.digest("ab", "c"), cache.digest("a", "bc"), cache.digest("abc"), cache.digest(1)}) == 4


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-1], lambda b: b + b"\0", lambda b: b[:-1] + bytes([b[-1] ^ 1])]
)
def test_a_damaged_entry_is_made_again(folder, damage):
    cache.store("test", "key", b"old")
    (entry,) = entries(folder)
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.remember("test", "key", lambda: b"new") == b"new"
    assert cache.load("test", "key") == b"new"


def test_a_folder_that_cannot_be_made_costs_no_result(folder):
    folder.write_text("a file in the way")
    assert cache.remember("test", "key", lambda: b"made") == b"made"


def test_readers_see_whole_entries_while_two_processes_write(folder):
    cache.store("test", "key", bytes(1 << 18))
    script = """
from ipusim import cache
for _ in range(100):
    cache.store("test", "key", bytes([{}]) * (1 << 18))
    assert len(set(cache.load("test", "key")[::4096])) == 1
"""
    with python(script.format(1)) as first, python(script.format(2)) as second:
        assert (first.wait(), second.wait()) == (0, 0)
    assert len(entries(folder)) == 1


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_a_kill_in_mid_write_keeps_the_old_entry(folder):
    cache.store("test", "key", b"old")
    # The kernel ends the process when its file reaches the limit, halfway through the write.
    script = """
import resource, signal
from ipusim import cache
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 19, 1 << 19))
cache.store("test", "key", bytes(1 << 20))
"""
    with python(script) as writer:
        assert writer.wait() == -signal.SIGXFSZ
    assert max(entry.stat().st_size for entry in entries(folder)) == 1 << 19
    assert cache.load("test", "key") == b"old"
    cache.store("test", "key", b"new")
    assert cache.load("test", "key") == b"new"


def start(source, extra=0):
    command = [sys.executable, "-m", "ipusim", "run", source, "x=1", f"-DEXTRA={extra}", "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def result(process):
    report = json.loads(process.communicate()[0])
    return report["outputs"]["x"], report["cycles"]


def test_runs_agree_cold_together_warm_and_after_damage_and_follow_their_sources(folder, tmp_path):
    source, header = tmp_path / "add.cpp", tmp_path / "offset.h"
    source.write_text(SOURCE)
    header.write_text("#define OFFSET 10\n")
    first, second = map(result, [start(source), start(source)])
    assert first == second
    assert first[0] == 11

    written = {entry: entry.stat().st_mtime_ns for entry in entries(folder)}
    assert result(start(source)) == first
    assert written.items() <= {entry: entry.stat().st_mtime_ns for entry in entries(folder)}.items()

    assert result(start(source, extra=100))[0] == 111
    header.write_text("#define OFFSET 20\n")
    assert result(start(source))[0] == 21

    for entry in entries(folder):
        entry.write_bytes(entry.read_bytes()[:-1])
    assert result(start(source))[0] == 21
