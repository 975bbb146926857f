"""Remote buffers, host functions, aborts, and a host of one's own."""

import numpy as np
import pytest

import ipusim
from ipusim import Engine, Executable, errors
from ipusim.engine import Settings
from ipusim.host_access import HostAccess
from ipusim.program import (
    Abort,
    AbortOnCondition,
    Call,
    Copy,
    ErrorProgram,
    PrintTensor,
    Repeat,
    RepeatWhileFalse,
    Sequence,
)
from ipusim.runtime.python_host import PythonHost


def saved_and_loaded(graph, programs, path):
    ipusim.compile_graph(graph, programs).save(path / "saved.ipuexe")
    return Executable.load(path / "saved.ipuexe")


@pytest.mark.parametrize("reuse", [False, True])
@pytest.mark.parametrize("ipus", [1, 2])
def test_remote_copies_match_numpy(make_graph, tmp_path, ipus, reuse):
    graph, generator = make_graph(ipus=ipus, reuse_memory=reuse), np.random.default_rng(ipus)
    buffer = graph.add_remote_buffer("table", np.int16, 7, 20)
    model = generator.integers(-99, 99, (20, 7), np.int16)
    start, prog = model.copy(), Sequence()
    for rows in generator.integers(1, 12, 10).tolist():
        scratch = graph.add_variable(np.int16, (7, rows))
        graph.map_linearly(scratch)
        sources, destinations = generator.integers(0, 20, rows), generator.permutation(20)[:rows]
        numbers = graph.variable("numbers", [sources, destinations], dtype=np.uint32)
        prog.add(Copy(buffer, scratch.T, offsets=numbers[0]))
        model[destinations if rows % 2 else slice(rows)] = model[sources, ::-1]
        prog.add(Copy(scratch.T[:, ::-1], buffer, offsets=numbers[1] if rows % 2 else None))
    engine = Engine(saved_and_loaded(graph, prog, tmp_path), sanitize=True, profile=True)
    engine.write(buffer, start)
    run = engine.run()
    assert (engine.read("table") == model).all()
    assert run.profile.exchange_cycles == run.exchange_cycles > 0
    assert {step.name for step in run.profile.steps} == {"fetch from table", "store in table"}


def test_a_vast_buffer_costs_only_the_rows_in_use(graph):
    buffer = graph.add_remote_buffer("vast", np.int32, 1000, 2**31)
    x, row = graph.variable("x", np.ones(1000)), graph.variable("row", 2**31 - 1, 0)
    engine = Engine(graph, Sequence(Copy(x, buffer, row), Copy(buffer, x)))
    engine.write(buffer, [[2], [3]], rows=[5, -2])
    engine.run()
    assert not engine.read(x).any()
    assert engine.read(buffer, slice(-3, None))[:, 0].tolist() == [0, 3, 1]
    assert engine.read(buffer, 5).tolist() == [2] * 1000
    with pytest.raises(errors.BadRow):
        engine.read(buffer, 2**31)


@pytest.mark.parametrize("row", [3, -1])
def test_a_wrong_row_is_refused_before_any_is_stored(graph, row):
    buffer = graph.add_remote_buffer("small", np.int32, 2, 3)
    x, rows = graph.variable("x", np.ones(4)), graph.variable("rows", [0, row])
    engine = Engine(graph, Copy(x, buffer, rows, name="spill"))
    with pytest.raises(errors.BadRow, match=r"spill: .*'small' has rows 0 to 2"):
        engine.run()
    assert not engine.read(buffer).any()


def test_bad_remote_copies(graph):
    buffer = graph.add_remote_buffer("b", np.int32, 4, 2)
    x = graph.variable("x", np.zeros(12))
    for arguments, message in [
        ((buffer, x[:6]), "whole rows"),
        ((buffer, x), "3 rows, and the buffer 2"),
        ((x, buffer, x[:2]), "2 offsets"),
        ((x[:4], buffer, x[:1].reinterpret(np.float32)), "offsets must be"),
        ((x[:4], x[4:8], x[8]), "only a remote buffer"),
        ((buffer, buffer), "one end"),
    ]:
        with pytest.raises(ipusim.GraphError, match=message):
            Copy(*arguments)
    with pytest.raises(errors.BadConnection, match=r"'b' to the constant 'c' \(in 'load'\)"):
        Engine(graph, Copy(buffer, graph.add_constant([1, 2, 3, 4], "c"), name="load"))


@pytest.mark.parametrize("reuse", [False, True])
def test_host_functions(make_graph, tmp_path, reuse):
    graph = make_graph(ipus=2, reuse_memory=reuse)
    x, done = graph.variable("x", np.arange(16)), graph.variable("done", False, 6, np.bool_)
    step = graph.add_host_function("step", [("int", 16), ("int", 1)], [x, (np.bool_, 1)])
    tick = graph.add_host_function("tick")
    graph.create_host_read("x", x)
    body = Sequence(Call(step, [x, graph.add_constant(2)], [x[::-1], done]), Call(tick))
    engine = Engine(
        saved_and_loaded(graph, RepeatWhileFalse(Sequence(), done, body), tmp_path), sanitize=True
    )
    with pytest.raises(ipusim.GraphError, match="'step' is not connected"):
        engine.run()
    ticks = []
    engine.connect_host_function("tick", lambda: ticks.append(1))
    for wrong, message in [(None, "its 2 outputs"), (([1], True), "16 elements, not 1")]:
        engine.connect_host_function(step, lambda *_, wrong=wrong: wrong)
        with pytest.raises(ipusim.GraphError, match=message):
            engine.run()
    engine.connect_host_function(step, lambda values, factor: (values * factor, values.max() >= 60))
    engine.run()
    assert engine.read("x").tolist() == list(range(120, -1, -8))
    assert len(ticks) == 3
    with pytest.raises(errors.TypeMismatch, match="input 1"):
        Call(step, [x, done], [x, done])


@pytest.mark.parametrize("ipus", [1, 2])
def test_aborts_end_a_run_and_leave_the_engine_usable(make_graph, ipus):
    graph = make_graph(ipus=ipus)
    flag, x = graph.variable("flag", 0, 4 * ipus - 1), graph.variable("x", [1, 2])
    guarded = Sequence(AbortOnCondition(flag, "flag is up"), Copy(x[0], x[1]))
    engine = Engine(graph, [guarded, Abort(), ErrorProgram("bad x", x)])
    engine.write(flag, 256)
    for index, message in enumerate(["aborted: flag is up", "aborted$", "bad x"]):
        with pytest.raises(ipusim.Aborted, match=message):
            engine.run(index)
    assert engine.stdout == "bad x: [1 2]\n"
    engine.write(flag, 0)
    engine.run()
    assert engine.read(x).tolist() == [1, 1]


def test_what_a_host_raises_passes_through(graph):
    class Unwilling(BaseException):
        pass

    class Host(PythonHost):
        refusals = 1

        def print_tensor(self, step, data, replica):
            if self.refusals:
                self.refusals -= 1
                raise Unwilling
            seen.append((step.title, data.view(step.dtype).tolist()))

    seen = []
    executable = ipusim.compile_graph(graph, Repeat(2, PrintTensor("x", graph.variable("x", [4, 5]))))
    engine = Engine.of(HostAccess(executable), Settings(), Host(executable))
    with pytest.raises(Unwilling):
        engine.run()
    engine.run()
    assert seen == [("x", [4, 5])] * 2


CHATTY = """#include <poplar/Vertex.hpp>
#include <print.h>
struct Chatty : poplar::Vertex {
  unsigned passes;
  void compute() {
    for (unsigned line = 0; line < 2; ++line) {
      printf("line %u\\n", line);
      for (unsigned pass = 0; pass < passes; ++pass) asm volatile("");
    }
  }
};"""


@pytest.fixture
def chatty(graph, tmp_path):
    (tmp_path / "chatty.cpp").write_text(CHATTY)
    graph.add_codelets(tmp_path / "chatty.cpp")
    step = graph.add_compute_set("chatty")
    graph.add_vertices(step, "Chatty", {"passes": 1_000_000}, tiles=[0, 1])
    return ipusim.program.Execute(step)


def test_echo_shows_lines_during_a_step_and_leaves_stdout_as_it_is(graph, chatty, capsys):
    quiet = Engine(graph, chatty).run().stdout
    assert capsys.readouterr().out == ""
    assert Engine(graph, chatty, echo=True).run().stdout == quiet
    lines = quiet.splitlines()
    assert capsys.readouterr().out.splitlines() == [lines[0], lines[2], lines[1], lines[3]]


def test_a_callback_stops_the_run_and_the_next_one_runs(graph):
    stream, seen = graph.add_device_to_host_fifo("out", np.int32, 1), []
    engine = Engine(graph, Repeat(5, Copy(graph.variable("x", [1]), stream)))
    engine.connect_stream(stream, lambda data: seen.append(data) or (len(seen) == 2 and engine.stop()))
    with pytest.raises(errors.Stopped):
        engine.run()
    assert len(seen) == 2
    engine.run()
    assert len(seen) == 7


def test_blocks_name_their_steps_in_a_profile(graph, chatty):
    block = ipusim.program.Block
    run = Engine(graph, block("outer", Repeat(1, block("inner", chatty))), profile=True).run()
    assert [step.name for step in run.profile.recording.steps] == ["outer/inner/chatty"]
