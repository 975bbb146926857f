"""Each planted bug is reported with its kind and line, and its corrected twin is clean and runs unchanged."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest

import ipusim

HERE = Path(__file__).parent
pytestmark = pytest.mark.xdist_group("planted")


def planted(name, start):
    """The vertex, file, line, kind and message of each marked line."""
    lines = (HERE / name).read_text().splitlines()
    starts = [(number, found[1]) for number, line in enumerate(lines, 1) if (found := re.match(start, line))]
    for number, line in enumerate(lines, 1):
        if mark := re.search(r"  // finds ([\w-]+): (.*)", line):
            in_callee = line.startswith("  return")
            vertex = [vertex for first, vertex in starts if (first > number) == in_callee][
                0 if in_callee else -1
            ]
            yield pytest.param(vertex, name, number, *mark.groups(), id=vertex)


CPP = list(planted("planted.cpp", r"(?:ONE\(|SIX\(|struct )(?!Point)(\w+)"))
ASSEMBLY = list(planted("planted.S", r"(?:WORKER|VERTEX) (\w+)"))


@functools.cache
def library(name, bug, level):
    files = [HERE / name, *[HERE / "planted_assembly.cpp"] * name.endswith(".S")]
    return ipusim.compile(*files, flags=[level, f"-DBUG={bug}", "-w"])


def fields(name):
    twelve, rows = np.arange(12), [np.arange(size) for size in (3, 4, 5)]
    if name.endswith(".S"):
        return dict.fromkeys(("in", "other", "out", "both"), twelve)
    vectors = dict.fromkeys(("in", "index", "floats", "bytes", "both", "out", "flags"), twelve)
    others = {"scalar": 1, "n": 12, "halves": np.zeros(11), "points": np.zeros((12, 8), np.uint8)}
    return vectors | others | {"rows": rows, "list": rows}


def check(vertex, name, line, kind, message, level, translate=True):
    with pytest.raises(ipusim.TileFault) as caught:
        library(name, 1, level).run(vertex, fields(name), sanitize=True, translate=translate)
    assert (caught.value.kind, caught.value.location) == (kind, f"{HERE / name}:{line}"), caught.value
    assert message in str(caught.value)

    twin = library(name, 0, level)
    checked, plain = (
        twin.run(vertex, fields(name), sanitize=sanitize, translate=translate) for sanitize in (True, False)
    )
    assert checked.cycles == plain.cycles
    np.testing.assert_equal(dict(checked), dict(plain))


def test_there_are_enough():
    assert len(CPP) == 40
    assert len(ASSEMBLY) == 13


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(("vertex", "name", "line", "kind", "message"), CPP)
def test_cpp(vertex, name, line, kind, message, level):
    check(vertex, name, line, kind, message, level)


@pytest.mark.parametrize(("vertex", "name", "line", "kind", "message"), ASSEMBLY)
def test_assembly(vertex, name, line, kind, message):
    check(vertex, name, line, kind, message, "-O2")


@pytest.mark.parametrize(("vertex", "name", "line", "kind", "message"), CPP[::3] + ASSEMBLY)
def test_translated(vertex, name, line, kind, message):
    check(vertex, name, line, kind, message, "-O2", translate="always")
