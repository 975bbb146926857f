"""`ipusim dap`, driven through the protocol."""

import base64
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from debug.editor import Editor, Refused

SOURCE = """#include <poplar/Vertex.hpp>
#include <print.h>
using namespace poplar;
struct Pair { int low; float high[2]; };
int twice(const Pair *pair) {
  return 2 * pair->low;  // 6
}
struct Sum : Vertex {
  Input<Vector<int>> in; Output<int> out; unsigned reach;
  void compute() {
    int total = 0;

    for (unsigned i = 0; i < reach; ++i) {
      Pair pair{in[i], {0.5f, 2}};  // 14
      total += twice(&pair);
      printf("at %u\\n", i);
    }
    *out = total;  // 18
  }
};
struct Spin : MultiVertex {
  InOut<Vector<unsigned>> counts; unsigned limit;
  void compute(unsigned id) {
    for (volatile unsigned *count = &counts[id]; *count != limit;)
      *count += 2;  // 25
  }
};
"""
PROGRAM = """import sys, numpy as np, ipusim
from ipusim import program
graph = ipusim.Graph(ipusim.Target(tiles=40))
graph.add_codelets("só rce.cpp", flags="-O0")
x, y = graph.add_variable(np.int32, (40, 3), "x"), graph.add_variable(np.int32, 40, "y")
step = graph.add_compute_set("sum")
for tile in range(40):
    graph.set_tile_mapping(x[tile], tile)
    graph.set_tile_mapping(y[tile], tile)
    graph.add_vertex(step, "Sum", {"in": x[tile], "out": y[tile], "reach": 1 + (tile == 39)}, tile=tile)
feed = graph.add_host_to_device_fifo("feed", np.int32, 120)
body = program.Sequence(program.Copy(feed, x), program.Execute(step))
engine = ipusim.Engine(graph, [body, program.Repeat(10**9, body)], profile=True)
calls = []
def give():
    calls.append(1)
    if len(calls) == 5:
        engine.stop()
    return np.arange(120) * len(calls)
engine.connect_stream("feed", give)
for _ in range(2):
    run = engine.run()
    print("result", engine.read(y)[39], len(calls), run.profile.cycles == run.cycles)
try:
    engine.run(1)
except ipusim.Stopped:
    sys.exit(len(calls))
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "só rce.cpp").write_bytes(SOURCE.replace("\n", "\r\n").encode("utf-8-sig"))
    return tmp_path / "só rce.cpp"


@pytest.fixture
def editor(tmp_path):
    with Editor(tmp_path) as editor:
        yield editor


def launch(editor, path, reach=3, **more):
    fields = {"in": [5, 6, 7], "out": 0, "reach": reach}
    editor.ask("launch", files=[str(path)], flags=["-O0"], vertex="Sum", fields=fields, **more)


def test_breakpoints_and_steps_both_ways(editor, path):
    launch(editor, path)
    blank, beyond = editor.break_at(path, 12, 99)
    assert (blank["verified"], blank["line"], beyond["verified"]) == (True, 13, False)
    (point,) = editor.break_at(path, {"line": 14, "condition": "i > 0"})
    assert editor.go()["hitBreakpointIds"] == [point["id"]]
    assert (editor.line, editor.frames[0]["source"]["path"], editor.output) == (14, str(path), "at 0\n")
    lines = []
    for move in "next", "stepIn", "stepOut", "next", "stepBack":
        assert editor.go(move)["reason"] == "step"
        lines.append(editor.line)
    assert lines == [15, 6, 15, 16, 15]
    editor.go("continue")
    assert editor.evaluate("total + i * 100") == "222"
    editor.go("reverseContinue")
    assert editor.evaluate("i") == "1"
    editor.break_at(path)
    assert editor.run_to_end() == 0
    assert editor.output.startswith("at 0\nat 1\nat 2\nout = 36\n")


def test_variables_registers_memory_and_code(editor, path):
    editor.ask("setFunctionBreakpoints", breakpoints=[{"name": "twice"}])
    launch(editor, path)
    assert editor.event("breakpoint")["breakpoint"]["line"] == 6
    editor.go()
    assert [frame["name"] for frame in editor.frames[:2]] == ["twice", "compute"]
    pair = editor.scope("Locals")["pair"]
    high = editor.parts(pair)["high"]
    assert (high["value"], high["type"]) == ("{0.5, 2.0}", "float[2]")
    assert editor.evaluate(editor.parts(high, start=1, count=1)["[1]"]["evaluateName"]) == "2.0"
    assert editor.scope("Locals", 1)["total"]["value"] == "0"
    field = editor.scope("Fields")["in"]
    data = editor.ask("readMemory", memoryReference=field["memoryReference"], offset=4, count=8)["data"]
    assert np.frombuffer(base64.b64decode(data), np.int32).tolist() == [6, 7]
    assert editor.ask("readMemory", memoryReference="0", count=8)["unreadableBytes"] == 8

    pc = editor.frames[0]["instructionPointerReference"]
    assert int(editor.scope("Registers")["$pc"]["value"], 0) == int(pc, 0)
    rows = editor.ask("disassemble", memoryReference=pc, instructionOffset=-200, instructionCount=250)
    rows = rows["instructions"]
    assert (len(rows), rows[200]["address"], rows[200]["line"]) == (250, pc, 6)
    editor.go("stepIn", granularity="instruction")
    assert editor.frames[0]["instructionPointerReference"] == rows[201]["address"]
    editor.ask("setInstructionBreakpoints", breakpoints=[{"instructionReference": rows[203]["address"]}])
    editor.go("continue")
    assert editor.frames[0]["instructionPointerReference"] == rows[203]["address"]
    with pytest.raises(Refused, match="not of this stop"):
        editor.parts(pair)


def test_watching_a_variable(editor, path):
    launch(editor, path, stopOnEntry=True)
    assert editor.go()["reason"] == "entry"
    fields = editor.ask("scopes", frameId=editor.frames[0]["id"])["scopes"][1]["variablesReference"]
    watched = editor.ask("dataBreakpointInfo", variablesReference=fields, name="out")["dataId"]
    editor.ask("setDataBreakpoints", breakpoints=[{"dataId": watched}])
    assert editor.go("continue")["reason"] == "data breakpoint"
    assert editor.evaluate("out") == "36"


def test_a_fault_stops_and_then_ends_the_program(editor, path):
    launch(editor, path, reach=4, sanitize=True)
    assert editor.go()["reason"] == "exception"
    assert (editor.line, editor.evaluate("reach")) == (18, "4")  # Where the bad value is used.
    assert "bounds" in editor.ask("exceptionInfo", threadId=editor.thread)["exceptionId"]
    editor.go("stepBack")
    assert editor.go("continue")["reason"] == "exception"
    assert editor.run_to_end() == 1
    assert f"{path}:14" in editor.output


def test_workers_are_threads_and_an_endless_run_can_be_caught(editor, path):
    editor.ask("launch", files=[str(path)], vertex="Spin", fields={"counts": [0] * 6, "limit": 1})
    editor.ask("configurationDone")
    threads = {each["name"]: each["id"] for each in editor.ask("threads")["threads"]}
    assert len(threads) == 7, editor.output
    editor.break_at(path, {"line": 25, "condition": "$worker == 4 && counts[4] > 20"})
    assert editor.event("stopped")["threadId"] == threads["tile 0 worker 4"]
    editor.break_at(path, 25)
    editor.thread = threads["tile 0 worker 2"]
    assert [editor.go("next")["threadId"] for _ in range(4)] == [threads["tile 0 worker 2"]] * 4
    editor.break_at(path)
    editor.ask("continue", threadId=editor.thread)
    assert editor.go("pause")["reason"] == "pause"
    editor.ask("continue", threadId=editor.thread)
    editor.ask("disconnect")


def test_a_python_program_with_several_runs(editor, path):
    (path.parent / "main.py").write_text(PROGRAM, "utf-8")
    editor.break_at(path, {"line": 18, "condition": "$tile == 39"})
    editor.ask("launch", command=[sys.executable, "main.py"], cwd=str(path.parent))
    editor.go()
    assert editor.event("breakpoint")["breakpoint"]["verified"]
    names = {each["id"]: each["name"] for each in editor.ask("threads")["threads"]}
    assert names[editor.thread].startswith("tile 39 worker")
    assert editor.evaluate("total") == "470"
    editor.go("continue")
    assert editor.evaluate("in[0]") == "234"
    editor.break_at(path)
    assert editor.run_to_end() == 5
    assert "result 470 1 True\n" in editor.output
    assert "result 940 2 True\n" in editor.output


def test_the_program_ends_with_the_editor(tmp_path):
    script = "import os, time; print(os.getpid()); time.sleep(600)"
    with Editor(tmp_path) as editor:
        editor.ask("launch", command=[sys.executable, "-c", script])
        while "\n" not in editor.output:
            time.sleep(0.05)
            editor.ask("threads")
    with pytest.raises(ProcessLookupError):
        os.kill(int(editor.output), 0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "either `files`"),
        ({"command": "python x.py"}, "a list of words"),
        ({"command": ["./missing"]}, "./missing: No such file"),
        ({"files": ["só rce.cpp"], "flags": "-Dtotal="}, "rce.cpp:11"),
        ({"files": ["só rce.cpp"]}, "set `vertex` to one of: Sum, Spin"),
        ({"files": ["só rce.cpp"], "vertex": "Sum", "fields": {"inn": [1]}}, "did you mean 'in'"),
    ],
)
def test_a_launch_that_cannot_work(editor, path, settings, message):
    with pytest.raises(Refused, match=message):
        editor.ask("launch", **settings)


def test_bad_requests_leave_the_session_as_it_was(editor, path):
    with pytest.raises(Refused, match="no engine is running"):
        editor.ask("stackTrace", threadId=1)
    launch(editor, path, stopOnEntry=True)
    editor.go()
    for command, arguments, message in [
        ("goto", {}, "does not support"),
        ("stackTrace", {}, "needs the argument 'threadId'"),
        ("next", {"threadId": 900}, "tile"),
        ("evaluate", {"expression": "{nothing}"}, "expected|cannot"),
        ("scopes", {"frameId": 12345}, "not of this stop"),
    ]:
        with pytest.raises(Refused, match=message):
            editor.ask(command, **arguments)
    assert editor.run_to_end() == 0


@pytest.mark.parametrize(
    "text", [b"hello\n", b"Content-Length: 2\r\n\r\n[]", b"Content-Length: 99999999999\r\n\r\n"]
)
def test_what_is_not_the_protocol(text):
    outcome = subprocess.run([sys.executable, "-m", "ipusim", "dap"], input=text, capture_output=True)
    assert (outcome.returncode, outcome.stderr[:14]) == (1, b"ipusim: error:")


def test_the_extension_starts_the_adapter(tmp_path):
    folder = tmp_path / "an extension"
    for _ in range(2):
        subprocess.run([sys.executable, "-m", "ipusim", "dap", "--vscode", folder], check=True)
    (debugger,) = json.loads((folder / "package.json").read_text())["contributes"]["debuggers"]
    with Editor(tmp_path, [debugger["runtime"], folder / debugger["program"]]) as editor:
        assert editor.capabilities["supportsStepBack"]


CLANGD = shutil.which("clangd-19") or shutil.which("clangd")
SPELLINGS = """#include <poplar/Vertex.hpp>
#include <ipu_vector_math>
#include <algorithm>
class [[poplar::constraint("elem(*x) != elem(*y)")]] V : public poplar::SupervisorVertex {
  poplar::Input<poplar::Vector<half4>> x, y;
  __attribute__((target("supervisor"))) float compute() {
    float r = 1.5_h + N + ipu::fmax(x[0], y[0])[0];
    asm volatile("{ nop; f32add %0, %0, $a0 }" : "+r"(r) :: "$a0", "$m1");
    __asm__("mov %0, $azero" : "=r"(r) :: "$a2:3");
    return std::min(__builtin_ipu_max(r, r), 2.f);
  }
};
"""


@pytest.mark.skipif(not CLANGD, reason="it needs clangd on PATH")
def test_clangd_understands_codelets(tmp_path):
    flags = subprocess.check_output([sys.executable, "-m", "ipusim", "flags", "-DN=3"])
    (tmp_path / "compile_flags.txt").write_bytes(flags)
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "spellings.cpp").write_text(SPELLINGS)
    (tmp_path / "wrong.cpp").write_text(SPELLINGS.replace("y[0]", "z[0]"))
    for file in tmp_path.rglob("*.cpp"):
        outcome = subprocess.run(
            [CLANGD, f"--check={file}", "--check-lines=1"], capture_output=True, text=True
        )
        assert f"completed, {int(file.stem == 'wrong')} errors" in outcome.stderr, outcome.stderr
