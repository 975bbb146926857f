"""Variables by name: as the host's gdb shows them at -O0, and never wrong above that."""

import os
import re
import shutil
import subprocess
import sys
from itertools import groupby

import numpy as np
import pytest
from debug.random_locals import VERTEX, Writer

import ipusim
from ipusim.debug import OPTIMISED_OUT, Debugger, OptimisedOut

SEEDS = range(int(os.environ.get("IPUSIM_SEEDS", "3")))
FIELDS = {"n": 77, "m": -5}


def debugger_of(path, text, flags, vertex="V", fields=FIELDS):
    path.write_text(text)
    return Debugger(ipusim.compile(path, flags=f"-g -w {flags}"), vertex, fields)


def line_of(stop):
    return int(stop.location.rpartition(":")[2]) if stop.location else 0


@pytest.mark.skipif(not (shutil.which("gdb") and shutil.which("g++")), reason="it needs gdb and g++ on PATH")
@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_locals_as_gdb(tmp_path, seed):
    writer = Writer(seed)
    (tmp_path / "host.cpp").write_text(f"{writer.text}int main() {{ work(77, -5); }}\n")
    subprocess.run(["g++", "-g", "-w", "-O0", "host.cpp", "-o", "host"], cwd=tmp_path, check=True)
    script = "".join(
        f'dprintf host.cpp:{line},"@{line}{" %f" * len(names)}\\n"'
        f"{''.join(f',(double){name}' for name in names)}\n"
        for line, names in writer.visible.items()
    )
    (tmp_path / "script").write_text(f"{script}run\n")
    command = ["gdb", "-nx", "-batch", "-x", "script", "./host"]
    outcome = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True)
    if outcome.returncode and "ptrace" in outcome.stderr:
        pytest.skip("this host does not let gdb trace a process")
    printed = outcome.stdout
    expected = [[*map(float, each.split())] for each in re.findall(r"^@(.*)", printed, re.MULTILINE)]

    seen = []
    with debugger_of(tmp_path / "tile.cpp", writer.text + VERTEX, "-O0") as debugger:
        for line in writer.visible:
            debugger.break_at(f"tile.cpp:{line}")
        while (stop := debugger.continue_()).reason != "end":
            names = writer.visible[line_of(stop)]
            assert {re.match(r"\w+", name)[0] for name in names} <= debugger.locals().keys()
            seen.append([line_of(stop), *(float(debugger.evaluate(name)) for name in names)])
    # A breakpoint stops at each pass of a loop within its line, such as one that fills an array with zeros.
    assert [each for each, _ in groupby(seen)] == [each for each, _ in groupby(expected)] != []


def states(debugger, writer):
    """At every instruction: the line, and the scalars that have a value, in each frame."""
    debugger.break_at("work")
    debugger.run()
    debugger.delete()
    while len(debugger.backtrace()) > 1 and debugger.stop.reason != "end":
        for depth, frame in enumerate(debugger.backtrace()):
            debugger.select_frame(depth)
            known = {}
            for name in writer.visible.get(frame.line, ()) if frame.is_users else ():
                try:
                    known[name] = debugger.evaluate(name)
                except ipusim.Error as error:
                    assert re.search("optimised out|no variable", str(error))
            yield frame.line, known
        debugger.stepi()


@pytest.mark.parametrize("seed", SEEDS)
def test_optimised_code_shows_only_what_its_line_can_see(tmp_path, seed):
    writer = Writer(seed)
    possible = {}
    with debugger_of(tmp_path / "a.cpp", writer.text + VERTEX, "-O0") as debugger:
        for line in writer.visible:
            debugger.break_at(f"a.cpp:{line}")
        while (stop := debugger.continue_()).reason != "end":
            known = {name: debugger.evaluate(name) for name in writer.visible[line_of(stop)]}
            possible.setdefault(line_of(stop), []).append(known)
    shown = 0
    with debugger_of(tmp_path / "a.cpp", writer.text + VERTEX, ["-O1", "-O2", "-O3"][seed % 3]) as debugger:
        for line, known in states(debugger, writer):
            shown += len(known)
            assert any(known.items() <= each.items() for each in possible.get(line, [known])), (line, known)
    assert shown > 3


SOURCE = """#include <poplar/Vertex.hpp>
struct Node { int value; Node *next; };
struct Base { half scale; };
struct Shape : Base { union { unsigned bits; float real; }; enum Kind { FLAT, ROUND = 3 } kind; };
int calls = 40;
int sum(const Node &node, int depth) {
  static int deepest;
  deepest = depth;
  ++calls;
  return node.value + (node.next ? sum(*node.next, depth + 1) : 0);  // 10
}
struct V : poplar::Vertex {
  poplar::Input<poplar::Vector<float>> in;
  poplar::Output<int> out;
  void compute() {
    Node last{7, nullptr}, first{5, &last};
    Shape shape{{1.5}, {0x3F800000}, Shape::ROUND};
    float2 pair = {1, 2};
    int squares[in.size()];
    for (unsigned i = 0; i < in.size(); ++i) {  // 20
      int last = in[i];
      squares[i] = last * last;
    }
    *out = sum(first, 0) + squares[1];
  }
};
"""


@pytest.fixture
def debugger(tmp_path):
    with debugger_of(tmp_path / "é.cpp", SOURCE, "-O0", fields={"in": [1, 2, 3, 4], "out": 0}) as debugger:
        yield debugger


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("first.next->value * 2 - (*first.next).value", 7),
        ("first.next == &last && !last.next", True),
        ("shape", {"scale": 1.5, "bits": 0x3F800000, "real": 1.0, "kind": 3}),
        ("shape.kind == ROUND ? 'a' : 0", 97),
        ("pair[1] / 4 + in[2]", 3.5),
        ("*(squares + 2) + sizeof squares + sizeof(short)", 27),
        ("&squares[3] - squares", 3),
        ("-7 / 2 * 10 + -7 % 2", -31),
        ("-1 < 1u", False),
        ("(unsigned char)300 + (1 << 4 | 0x3) + 010", 71),
        ("2147483647 + 1", -(2**31)),
        ("this->in.size() + calls", 44),
        ("*(float *)&shape.bits", 1.0),
        ("squares[1:3]", [4, 9]),
        ("in[::-2]", [4, 2]),
    ],
)
def test_c_expressions(debugger, expression, value):
    debugger.break_at("24")
    debugger.run()
    np.testing.assert_equal(debugger.evaluate(expression), value)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("frist", "did you mean 'first'"),
        ("first.nxt", "did you mean 'next'"),
        ("last.next->value", "outside tile memory"),
        ("1 / (calls - 40)", "division by zero"),
        ("calls = 3", "changes no values"),
        ("(first", r"expected '\)'"),
        ("first + 1", "is no number"),
        ("(" * 300, "at most 200"),
    ],
)
def test_mistakes_in_expressions(debugger, expression, message):
    debugger.break_at("24")
    debugger.run()
    with pytest.raises(ipusim.Error, match=message):
        debugger.evaluate(expression)


def test_conditions_scopes_and_until(debugger):
    debugger.break_at("22", condition="last > 1 && i % 2 == 0")
    debugger.run()
    assert (debugger.evaluate("i"), debugger.evaluate("last")) == (2, 3)
    debugger.delete()
    while line_of(debugger.stop) != 24:
        debugger.until()
    assert debugger.evaluate("squares").tolist() == [1, 4, 9, 16]
    assert debugger.evaluate("last.value") == 7
    debugger.break_at("22", condition="i == 1")
    debugger.reverse_continue()
    assert debugger.evaluate("last") == 2


def test_frames_of_a_recursion(debugger):
    debugger.break_at("sum", condition="depth == 1")
    debugger.run()
    assert debugger.locals() == {"node": {"value": 7, "next": 0}, "depth": 1, "deepest": 0}
    assert debugger.up().line == 10
    assert debugger.evaluate("node.value") == 5
    debugger.up()
    assert debugger.datum("shape").text() == "{scale = 1.5, bits = 1065353216, real = 1.0, kind = ROUND}"
    debugger.down(2)
    with pytest.raises(ipusim.Error, match="no frame"):
        debugger.down()


def test_a_condition_that_cannot_be_tested_stops(debugger):
    debugger.break_at("22", condition="nothing > 1")
    assert debugger.run().reason == "breakpoint"
    assert "nothing" in debugger.warning


def test_what_is_optimised_out_says_so(tmp_path):
    with debugger_of(tmp_path / "a.cpp", SOURCE, "-O2", fields={"in": [1, 2, 3, 4], "out": 0}) as debugger:
        debugger.break_at("22")
        debugger.run()
        assert debugger.locals()["squares"] is OPTIMISED_OUT
        with pytest.raises(OptimisedOut):
            debugger.evaluate("squares")


def test_variables_outlive_an_object_file_and_change_no_optimised_code(tmp_path):
    (tmp_path / "a.cpp").write_text(SOURCE)
    fields = {"in": [1, 2, 3, 4], "out": 0}
    plain, described = (ipusim.compile(tmp_path / "a.cpp", flags=flags) for flags in ("-w", "-w -g"))
    assert plain.run("V", fields).cycles == described.run("V", fields).cycles
    subprocess.run(
        [sys.executable, "-m", "ipusim", "cc", "-w", "-g", "-O0", "a.cpp", "-o", "a.o"],
        cwd=tmp_path,
        check=True,
    )
    with Debugger(ipusim.compile(tmp_path / "a.o"), "V", fields) as debugger:
        debugger.break_at("sum")
        debugger.run()
        assert debugger.evaluate("node.next->value") == 7
