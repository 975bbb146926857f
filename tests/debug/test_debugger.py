from pathlib import Path

import numpy as np
import pytest

import ipusim
from ipusim import program
from ipusim.debug import Debugger

SOURCE = Path(__file__).with_name("histogram.cpp")
GOOD = {"values": [5, 25, 12, 27], "bins": np.zeros(4), "counts": np.zeros(3), "width": 10}
BAD = GOOD | {"values": [5, 25, 90_000_000, 27]}
pytestmark = pytest.mark.xdist_group("debugger")


@pytest.fixture(scope="module")
def library():
    return ipusim.compile(SOURCE, flags=["-O0"])


def line(stop):
    return int(stop.location.rpartition(":")[2])


def test_a_breakpoint_is_hit_once_in_each_pass_and_changes_nothing(library):
    debugger = Debugger(library, "Histogram", GOOD)
    debugger.break_at("histogram.cpp:18")
    seen = [debugger.fields()["counts"].sum() for _ in iter(lambda: debugger.continue_().reason, "end")]
    plain = library.run("Histogram", GOOD)
    assert seen == [0, 1, 2, 3]
    assert debugger.stop.cycle == plain.cycles
    assert debugger.fields()["counts"].tolist() == plain["counts"].tolist() == [1, 1, 2]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_breakpoints_by_function_and_address(level):
    debugger = Debugger(ipusim.compile(SOURCE, flags=[level]), "Histogram", GOOD)
    debugger.break_at("bin_of")
    first = debugger.run()
    assert [(frame.function, frame.line) for frame in debugger.backtrace()][1] == ("compute", 16)
    debugger.delete()
    debugger.break_at(first.pc)
    assert debugger.continue_().pc == first.pc
    assert debugger.registers()["m0"] == debugger.evaluate("values[1]") == 25


def test_stepping_by_line_forwards_and_backwards(library):
    debugger = Debugger(library, "Histogram", GOOD)
    debugger.break_at("16")
    start = debugger.run()
    debugger.delete()
    assert [line(debugger.step()) for _ in range(3)] == [4, 5, 6]
    assert line(debugger.finish()) in (15, 16)
    assert [line(debugger.reverse_step()) for _ in range(3)][-1] in (4, 5)
    debugger.break_at("16")
    assert debugger.run() == start._replace(breakpoint=debugger.stop.breakpoint)
    debugger.delete()
    assert [line(debugger.next()) for _ in range(3)] == [15, 16, 15]
    assert [line(debugger.reverse_next()) for _ in range(3)] == [16, 15, 16]
    assert debugger.stop.cycle == start.cycle


def test_each_step_back_restores_the_registers_and_memory(library):
    debugger = Debugger(library, "Histogram", GOOD)
    debugger.break_at("18")
    debugger.run()
    states = []
    for _ in range(20):
        states.append((debugger.registers(), debugger.fields()["counts"].tolist()))
        debugger.stepi()
    for state in reversed(states):
        debugger.reverse_stepi()
        assert (debugger.registers(), debugger.fields()["counts"].tolist()) == state


def test_from_a_fault_back_to_the_store_that_caused_it(library):
    debugger = Debugger(library, "Histogram", BAD)
    stop = debugger.run()
    assert (stop.fault.kind, line(stop)) == ("invalid-address", 18)
    assert line(debugger.who_wrote("bins[2]")) == 16
    assert debugger.who_wrote("values[2]").pc is None
    debugger.watch("bins[2]")
    assert line(debugger.reverse_continue()) == 16
    assert debugger.evaluate("bins").tolist() == [0, 2, 0, 0]
    assert debugger.continue_().reason == "watchpoint"
    assert debugger.evaluate("bins[2]") == 9_000_000


def test_it_opens_at_the_store_behind_a_late_finding(library):
    debugger = Debugger(library, "Histogram", GOOD | {"values": [5, 25, 12, 31]}, sanitize=True)
    assert (debugger.run().fault.kind, line(debugger.stop)) == ("out-of-bounds", 18)


def test_translated_code_stops_at_the_same_places():
    fields = {"in": np.arange(60), "out": np.zeros(60)}
    debugger = Debugger(ipusim.compile(SOURCE), "Squares", fields, translate="always")
    debugger.step()
    debugger.watch("out[39]")
    assert (debugger.continue_().worker, debugger.evaluate("out[39]"), debugger.evaluate("out[45]")) == (
        3,
        39**2,
        0,
    )


@pytest.fixture
def graph_engine(library):
    graph = ipusim.Graph(ipusim.Target(tiles=3))
    graph.add_codelets(library)
    x, y = (graph.add_variable(np.float32, (3, 12), name) for name in "xy")
    compute, stream = graph.add_compute_set("squares"), graph.add_host_to_device_fifo("feed", np.float32, 36)
    for tile in range(3):
        graph.set_tile_mapping(x[tile], tile)
        graph.set_tile_mapping(y[tile], tile)
        graph.add_vertex(compute, "Squares", {"in": x[tile], "out": y[tile]}, tile=tile)
    engine = ipusim.Engine(
        graph, program.Repeat(2, program.Sequence(program.Copy(stream, x), program.Execute(compute)))
    )
    engine.connect_stream("feed", iter([np.full(36, 2), np.full(36, 3)]).__next__)
    engine.write(y, -1)
    return engine


def test_a_graph_by_tile_and_worker_with_its_streams_replayed(graph_engine):
    debugger = Debugger.of(graph_engine)
    debugger.break_at("28", tile=2, worker=4)
    stops = [
        (debugger.continue_()[1:3], debugger.evaluate("in[0]"), debugger.evaluate("out[4]")) for _ in range(3)
    ]
    assert stops == [((2, 4), 2, -1), ((2, 4), 2, 4), ((2, 4), 3, 4)]
    assert debugger.who_wrote("in[0]").by == "the step 'stream feed'"
    assert (debugger.reverse_continue().worker, debugger.evaluate("in[0]")) == (4, 2)


def test_a_trace_is_filtered_and_accounts_for_every_slot(graph_engine):
    lines = list(Debugger.of(graph_engine).trace(tiles=[1], workers=[5]))
    assert {(each.tile, each.worker) for each in lines} == {(1, 5)}
    first_run = lines[: len(lines) // 2]
    assert set(np.diff([each.cycle for each in first_run])) == {6}
    stored = [each.value for each in lines if each.text.startswith("st32 $a")]
    assert np.array(stored, np.uint32).view(np.float32).tolist() == [4, 4, 9, 9]


def test_a_trace_longer_than_the_ring_loses_nothing(library):
    fields = {"in": np.arange(1500), "out": np.zeros(1500)}
    stores = [
        each for each in Debugger(library, "Squares", fields).trace() if each.text.startswith("st32 $a")
    ]
    assert len({each.address for each in stores}) == len(stores) == 1500


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda d: d.break_at("histogam.cpp:3"), "did you mean 'histogram.cpp'"),
        (lambda d: d.break_at("bin_off"), "did you mean 'bin_of'"),
        (lambda d: d.break_at("999"), "line 999"),
        (lambda d: d.break_at("16", tile=7), "no tile 7"),
        (lambda d: d.evaluate("bins[9]"), "outside the field"),
        (lambda d: d.evaluate("bin"), "did you mean 'bins'"),
        (lambda d: d.watch(4), "outside tile memory"),
        (lambda d: d.reverse_stepi(), "nothing before"),
    ],
)
def test_mistakes_are_named(library, request_, message):
    with pytest.raises(ipusim.Error, match=message):
        request_(Debugger(library, "Histogram", GOOD))
