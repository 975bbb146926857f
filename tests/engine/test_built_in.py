import numpy as np
import pytest

import ipusim
from ipusim import Engine, FloatingPoint, errors
from ipusim.program import Copy, Execute, Repeat, Sequence, Sync

TYPES = {
    "half": np.float16,
    "float": np.float32,
    "int": np.int32,
    "unsigned int": np.uint32,
    "short": np.int16,
    "unsigned short": np.uint16,
    "unsigned char": np.uint8,
}
SOURCE = """
#include <ipu_builtins.h>
#include <poplar/Vertex.hpp>
using namespace poplar;
struct Control : Vertex {
  Output<unsigned> out;
  void compute() { *out = __builtin_ipu_uget(2); }
};
struct Draw : MultiVertex {
  Output<Vector<unsigned>> out;
  void compute(unsigned worker) { out[worker] = __builtin_ipu_urand32(); }
};
"""


@pytest.fixture
def probing(make_graph, tmp_path):
    (tmp_path / "probes.cpp").write_text(SOURCE)
    graph = make_graph(tiles=2, ipus=2)
    graph.add_codelets(tmp_path / "probes.cpp")

    def on_every_tile(vertex, prog, *shape):
        out = graph.add_variable(np.uint32, (4, *shape))
        graph.map_linearly(out)
        step = graph.add_compute_set()
        graph.add_vertices(step, vertex, {"out": out}, range(4))
        prog.add(Execute(step))
        return out

    return graph, on_every_tile


def count(engine, tensor):
    return engine.read(tensor).view(np.uint64).squeeze(-1).tolist()


@pytest.mark.parametrize("tile", [0, 7])
def test_a_cycle_count_covers_every_kind_of_step(make_graph, tile):
    graph = make_graph(ipus=2)
    x, y = graph.variable("x", np.arange(500), 1), graph.variable("y", np.zeros(500), 5)
    feed = graph.add_host_to_device_fifo("feed", np.int32, 500)
    work = Sequence(Copy(feed, x), Repeat(3, Copy(x, y)), Sync())
    ipusim.get_hw_seeds(graph, work)
    timed, empty = Sequence(work), Sequence()
    cycles, overhead = (ipusim.cycle_count(graph, each, tile) for each in (timed, empty))
    engine = Engine(graph, [work, timed, empty], sanitize=True)
    engine.connect_stream(feed, np.arange(500))
    plain, _, _ = (engine.run(index).cycles for index in range(3))
    assert abs(count(engine, cycles) - plain) <= count(engine, overhead) < 200


def test_stamps_go_on_from_run_to_run(graph):
    prog = Sequence(Sync())
    stamps = ipusim.cycle_stamp(graph, prog, [3, 1])
    engine = Engine(graph, prog)
    cycles, first = engine.run().cycles, count(engine, stamps)
    engine.run()
    assert count(engine, stamps) == [each + cycles for each in first]
    assert graph.tiles_of(stamps).tolist() == [[3, 3], [1, 1]]


def test_the_counter_is_read_whole_across_its_carry(graph):
    prog = Sequence()
    stamp = ipusim.cycle_stamp(graph, prog, 0)
    cycles = ipusim.cycle_count(graph, prog, 0)
    engine = Engine(graph, prog)
    chip = engine.pod.runners[0].loaded.chip
    for lead in range(1, 160):
        start = (lead << 32) - lead
        chip.advance(start - chip.cycles)
        taken = engine.run().cycles
        assert start < count(engine, stamp) < start + taken
        assert 0 < count(engine, cycles) < taken


def test_floating_point_settings_reach_workers_and_last(probing):
    graph, on_every_tile = probing
    prog, later, seen = Sequence(), Sequence(), []

    def expect(**settings):
        seen.append((on_every_tile("Control", prog), FloatingPoint(**settings).control_word))

    ipusim.set_floating_point_behaviour(graph, prog, FloatingPoint(divide=True, nanoo=True))
    expect(divide=True, nanoo=True)
    ipusim.set_stochastic_rounding(graph, prog, True)
    expect(divide=True, nanoo=True, stochastic=True)
    off, on = FloatingPoint(divide=True, stochastic=True), FloatingPoint(overflow=True)
    old = ipusim.get_and_modify_floating_point_behaviour(graph, prog, off, on)
    expect(overflow=True, nanoo=True)
    ipusim.set_floating_point_behaviour(graph, prog, old)
    ipusim.set_stochastic_rounding(graph, prog, False)
    seen.append((on_every_tile("Control", later), FloatingPoint(divide=True, nanoo=True).control_word))
    engine = Engine(graph, [prog, later], sanitize=True, floating_point=FloatingPoint(invalid=True))
    engine.run(0)
    engine.run(1)
    for tensor, word in seen:
        assert engine.read(tensor).tolist() == [word] * 4


def test_restored_seeds_repeat_the_random_numbers(probing):
    graph, on_every_tile = probing
    prog = Sequence()
    seeds = ipusim.get_hw_seeds(graph, prog)
    first, second = (on_every_tile("Draw", prog, 6) for _ in range(2))
    ipusim.set_hw_seeds(graph, seeds[::-1, ::-1], prog)
    again = on_every_tile("Draw", prog, 6)
    engine = Engine(graph, prog, sanitize=True)
    engine.run()
    assert seeds.shape == (4, 6, 4)
    assert len(np.unique([engine.read(first), engine.read(second)])) == 48
    assert (engine.read(again) == engine.read(first)[::-1, ::-1]).all()


def transposes(generator, unit):
    """As (vertex, matrices, rows, columns)."""
    for vertex in ("Transpose1D", "SplitTranspose1D", "Transpose1DSingleWorker", "Transpose2D"):
        for matrices in (1, 2, 6, 7, 17):
            yield vertex, matrices, *(unit * generator.integers(1, 9, 2)).tolist()
    for _ in range(12):
        yield "Transpose2D", *generator.integers(1, 10, 3).tolist()


@pytest.mark.parametrize("name", TYPES)
def test_transposes_keep_every_bit(name):
    dtype, generator = np.dtype(TYPES[name]), np.random.default_rng(len(name))
    unit = 8 if dtype.itemsize == 1 else 4
    graph = ipusim.Graph(ipusim.Target("ipu2", tiles=32))
    step, wanted = graph.add_compute_set(), []
    for tile, (vertex, matrices, rows, columns) in enumerate(transposes(generator, unit)):
        values = generator.integers(0, 256, (matrices, rows, columns * dtype.itemsize), np.uint8).view(dtype)
        source, result = graph.add_constant(values), graph.add_variable(dtype, (matrices, rows * columns))
        graph.set_tile_mapping(result, tile)
        sizes = {"numSrcRowsD4Or8": rows // unit, "numSrcColumnsD4Or8": columns // unit}
        fields = {
            "Transpose1D": sizes | {"numTranspositions": 1, "workerCount": 6},
            "SplitTranspose1D": sizes | {"workList": [0, 0, 1, 1]},
            "Transpose1DSingleWorker": sizes | {"numTranspositionsM1": matrices - 1},
            "Transpose2D": {"numSrcRows": rows, "numSrcColumns": columns},
        }[vertex]
        graph.add_vertex(step, f"poplar_rt::{vertex}<{name}>", fields | {"src": source, "dst": result}, tile)
        wanted.append((result, values.transpose(0, 2, 1)))
    engine = Engine(graph, Execute(step), sanitize=ipusim.Sanitizer(strict=True))
    engine.run()
    for result, values in wanted:
        assert engine.read(result).tobytes() == values.tobytes()


def test_only_the_file_that_is_needed_joins_a_graph():
    graph = ipusim.Graph(ipusim.Target(tiles=1))
    with pytest.raises(errors.UnknownVertex, match="did you mean 'poplar_rt::GetSeeds'"):
        graph.vertex_class("poplar_rt::GetSeed")
    assert not graph.codelets.vertices
    graph.vertex_class("poplar_rt::SetSeeds")
    assert sorted(graph.codelets.vertices) == ["poplar_rt::GetSeeds", "poplar_rt::SetSeeds"]


def test_bad_arguments_leave_the_graph_as_it_was(graph):
    prog = Sequence()
    with pytest.raises(errors.BadMapping, match="tiles 0 to 3"):
        ipusim.cycle_count(graph, prog, 4)
    with pytest.raises(errors.BadProgram, match="Sequence"):
        ipusim.cycle_stamp(graph, Sync(), 0)
    assert not (prog.programs or graph.variables or graph.compute_sets)
    with pytest.raises(errors.TypeMismatch, match=r"\(4, 6, 4\)"):
        ipusim.set_hw_seeds(graph, graph.add_variable(np.uint32, 24), prog)
