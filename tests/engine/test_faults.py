import _thread
import threading
from pathlib import Path

import numpy as np
import pytest

import ipusim
from ipusim import Engine
from ipusim.program import Execute, RepeatWhileTrue, Sequence

SOURCE = Path(__file__).with_name("vertices.cpp").read_text().splitlines()


def line_of(comment):
    return f"vertices.cpp:{next(n for n, line in enumerate(SOURCE, 1) if comment in line)}"


def fault_of(engine, **options):
    with pytest.raises(ipusim.TileFault) as caught:
        engine.run(**options)
    return caught.value


@pytest.mark.parametrize(("byte", "kind"), [(6, "misaligned"), (1 << 20, "invalid-address")])
@pytest.mark.parametrize("home", [0, 5])
def test_a_fault_names_the_tile_line_field_and_variable(make_graph, byte, kind, home):
    graph = make_graph(tiles=3, ipus=2)
    prices, out = graph.variable("prices", np.arange(9), home), graph.variable("out", np.zeros(8), 5)
    step = graph.add_compute_set("look up")
    for index in range(8):
        graph.add_vertex(step, "Peek", {"table": prices, "byte": byte * (index == 7), "out": out[index]}, 5)
    fault = fault_of(Engine(graph, Execute(step)))
    assert (fault.kind, fault.tile) == (kind, 5) and fault.worker in range(6)
    assert fault.location.endswith(line_of("The load"))
    assert "field 'table' (variable 'prices')" in str(fault) and "vertex 7 of compute set 'look up'" in str(
        fault
    )


@pytest.mark.parametrize("threads", [1, 3])
def test_a_fault_stops_the_other_tiles_and_leaves_memory_readable(graph, threads):
    number, out = graph.variable("number", 1, 2), graph.variable("out", np.zeros((4, 2)), dtype=np.uint32)
    passes = graph.variable("passes", 2**32 - 1, dtype=np.uint32)
    say = graph.execute("Say", 2, number=number)
    for tile in (0, 1, 3):
        fields = {"passes": passes, "out": out[tile, 0], "worker": out[tile, 1]}
        graph.add_vertex(say.compute_set, "Spin", fields, tile)
    engine = Engine(graph, Sequence(graph.execute("Bump", x=number, by=-4), say), threads=threads)
    fault = fault_of(engine)
    assert (fault.kind, fault.tile) == ("assertion", 2) and fault.location.endswith(line_of("The assertion"))
    assert "services.S" not in str(fault)
    assert "got -3" in str(fault) and engine.read(number) == -3 and not engine.read(out).any()

    engine.write(number, 9)
    engine.write(passes, 1)
    assert engine.run().stdout == "[tile 2] got 5\n"
    assert engine.read(out[3, 0]) == 1664525 + 1013904223


def test_a_barrier_needs_every_tile(graph):
    step = graph.add_compute_set()
    for tile in range(3):
        graph.add_vertex(step, "Barrier", tile=tile)
    fault = fault_of(Engine(graph, Execute(step)))
    assert fault.kind == "deadlock" and "tile 3" in fault.detail
    graph.add_vertex(step, "Barrier", tile=3)
    assert Engine(graph, Execute(step)).run().cycles > 0


def test_a_deadlock_on_a_later_chip_says_how_it_counts_tiles(make_graph):
    graph = make_graph(tiles=2, ipus=2)
    fault = fault_of(Engine(graph, graph.execute("Barrier", tile=2)))
    assert (fault.kind, fault.tile) == ("deadlock", 2) and "counting from tile 2" in fault.detail


@pytest.mark.parametrize("inside_a_vertex", [False, True])
def test_ctrl_c_stops_a_run_and_the_engine_runs_again(graph, inside_a_vertex):
    out = graph.variable("out", np.zeros((4, 2)), dtype=np.uint32)
    passes, step = graph.variable("passes", 1, dtype=np.uint32), graph.add_compute_set()
    for tile in range(4):
        graph.add_vertex(step, "Spin", {"passes": passes, "out": out[tile, 0], "worker": out[tile, 1]}, tile)
    engine = Engine(graph, [RepeatWhileTrue(Sequence(), passes, Execute(step)), Execute(step)], threads=2)
    before = engine.run(1)
    engine.write(passes, 2**32 - 1 if inside_a_vertex else 1)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.3, _thread.interrupt_main).start()
        engine.run()
    engine.write(passes, 1)
    assert engine.run(1) == before


def test_a_bad_pointer_in_printf_is_traced_to_its_caller(tmp_path):
    (tmp_path / "say.cpp").write_text(
        "#include <poplar/Vertex.hpp>\n#include <print.h>\n"
        'struct Say : poplar::Vertex { unsigned at; void compute() { printf("%s!", (char *)at); } };'
    )
    with pytest.raises(ipusim.TileFault, match="formatted output reaches 0x10,") as caught:
        ipusim.compile(tmp_path / "say.cpp").run("Say", {"at": 16})
    assert caught.value.location.endswith("say.cpp:3") and "services.S" not in str(caught.value)
