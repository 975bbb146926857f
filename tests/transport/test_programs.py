"""Whole programs against hardware. docs/fidelity.md has the sources of the figures."""

import numpy as np
import pytest

import ipusim
from ipusim import Engine, GraphError, Links, Target
from ipusim.executable.memory_map import Use
from ipusim.lowering.transport import plans
from ipusim.program import Copy, Execute, Repeat, Sequence, Sync

COUNTER = """
#include <poplar/Vertex.hpp>
struct Count : poplar::SupervisorVertex {
  int limit;
  __attribute__((target("supervisor"))) void compute() { for (volatile int i = 0; i < limit; i++) {} }
};
"""


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    path = tmp_path_factory.mktemp("counter") / "count.cpp"
    path.write_text(COUNTER)
    return ipusim.compile(path)


def on_tiles(graph, tiles, count, dtype=np.float32, name="x"):
    tensor = graph.add_variable(dtype, (len(tiles), count), name)
    for row, tile in zip(tensor, tiles, strict=True):
        graph.set_tile_mapping(row, tile)
    return tensor


def counting(graph, tile, limit):
    step = graph.add_compute_set("count")
    graph.add_vertex(step, "Count", {"limit": limit}, tile=tile)
    return Execute(step)


def streamed(graph, tensor, is_arriving=True, **options):
    add = graph.add_host_to_device_fifo if is_arriving else graph.add_device_to_host_fifo
    stream = add("stream", tensor.dtype, tensor.size)
    engine = Engine(graph, Copy(stream, tensor) if is_arriving else Copy(tensor, stream), **options)
    engine.connect_stream(stream, np.zeros(tensor.shape, tensor.dtype))
    return engine.run()


def test_compute_sets_on_one_tile_have_no_barrier_between_them(counter):
    graph = ipusim.Graph(Target(tiles=128))
    graph.add_codelets(counter)
    first, second, elsewhere = counting(graph, 0, 100), counting(graph, 0, 100), counting(graph, 9, 100)
    programs = [
        first,
        Sequence(first, second),
        Sequence(first, elsewhere),
        Sequence(first, Sync(), elsewhere),
    ]
    one, both, apart, joined = map(Engine(graph, programs).run, range(4))
    assert both.cycles == 2 * one.cycles == pytest.approx(7238, rel=0.03) and both.sync_cycles == 0
    assert apart.cycles == one.cycles
    assert joined.cycles == both.cycles + joined.sync_cycles > both.cycles


def test_a_word_from_the_host():
    graph = ipusim.Graph(Target(tiles=128))
    run = streamed(graph, on_tiles(graph, [100], 1))
    assert run.cycles == pytest.approx(164_083, rel=0.01)
    assert run.host_cycles == run.exchange_cycles == run.cycles - run.sync_cycles


def test_a_tile_computes_while_another_waits_for_the_host(counter):
    graph = ipusim.Graph(Target(tiles=128))
    graph.add_codelets(counter)
    copy = Copy(graph.add_host_to_device_fifo("in", np.float32, 1), on_tiles(graph, [100], 1))
    work, own_work = counting(graph, 0, 3000), counting(graph, 100, 3000)
    engine = Engine(graph, [copy, work, Sequence(copy, work), Sequence(work, copy), Sequence(copy, own_work)])
    engine.connect_stream("in", np.zeros(1))
    waiting, working, *both, in_turn = (engine.run(index).cycles for index in range(5))
    assert both == [waiting, waiting] and in_turn == waiting + working


@pytest.mark.parametrize("is_arriving", [True, False])
def test_the_rate_of_the_host(is_arriving):
    graph = ipusim.Graph(Target(tiles=32))
    tensor = on_tiles(graph, range(32), 1 << 17)
    assert tensor.size * 4 / streamed(graph, tensor, is_arriving).cycles == pytest.approx(2.48, rel=0.03)


def swap_between(chips, **options):
    graph = ipusim.Graph(Target(tiles=64, ipus=8))
    here, there = ([chip * 64 + tile for tile in range(64)] for chip in chips)
    source, destination = on_tiles(graph, here + there, 1 << 14), on_tiles(graph, there + here, 1 << 14)
    return source.size * 2 / Engine(graph, Copy(source, destination), **options).run().cycles


def test_the_rate_of_a_link_both_ways_at_once():
    assert swap_between([2, 3]) == pytest.approx(19.9, rel=0.01)
    assert swap_between([0, 7]) < swap_between([2, 3])


def test_the_host_and_the_links_are_settings():
    assert swap_between([2, 3], links=Links(link_bytes_per_cycle=10)) == pytest.approx(10, rel=0.01)
    graph = ipusim.Graph(Target(tiles=2))
    quick = Links(host_wait=10, host_transfer=20, host_handshake=30)
    assert 60 < streamed(graph, on_tiles(graph, [1], 1), links=quick).host_cycles < 65
    for wrong in {"host_wait": -1}, {"host_wait": 0.5}, {"link_bytes_per_cycle": 0}, {"hop_latency": "3"}:
        with pytest.raises(GraphError, match=next(iter(wrong))):
            Links(**wrong)


def test_a_barrier_costs_more_far_from_the_middle():
    graph = ipusim.Graph(Target())
    pairs = (0, 1), (0, 20), (0, 700)
    copies = [Copy(on_tiles(graph, [first], 1), on_tiles(graph, [second], 1)) for first, second in pairs]
    engine = Engine(graph, [*copies, Sync()])
    near, *far, everywhere = (engine.run(index).sync_cycles for index in range(4))
    assert near == 37 and near < min(far) <= max(far) <= everywhere <= 150


def transposition(tiles, side):
    graph = ipusim.Graph(Target(tiles=tiles))
    source, destination = (graph.add_variable(np.float16, (side, side), name) for name in "xy")
    graph.map_linearly(source)
    graph.map_linearly(destination)
    return graph, source, destination


def test_halves_are_no_cheaper_to_transpose_between_tiles_than_within_one():
    graph = ipusim.Graph(Target(tiles=2))
    source, near, far = (on_tiles(graph, [tile], 64 * 64, np.float16).reshape(64, 64) for tile in (0, 0, 1))
    engine = Engine(graph, [Copy(source.T, near), Copy(source.T, far)])
    assert engine.run(1).cycles > engine.run(0).cycles > 64 * 64


def test_a_formula_stands_in_for_a_plan_that_is_too_large(monkeypatch):
    def measure():
        graph, source, destination = transposition(32, 256)
        engine = Engine(graph, Repeat(2, Copy(source.T, destination)), profile=True)
        run, blocks = engine.run(), engine.executable.memory.allocations(5)
        (step,) = run.profile.steps
        assert step.nbytes == source.size * 2 and step.tensors == ["x", "y"]
        return (
            step.is_estimated,
            run.cycles,
            sum(each.size for each in blocks if each.use is Use.EXCHANGE_CODE),
        )

    planned = measure()
    monkeypatch.setattr(plans, "MOST_PLANNED", 10)
    estimated = measure()
    assert (planned[0], estimated[0]) == (False, True)
    assert estimated[1:] == pytest.approx(planned[1:], rel=0.25)


def test_a_graph_whose_exchange_code_does_not_fit_runs_with_a_warning():
    graph, rng = ipusim.Graph(Target(tiles=2)), np.random.default_rng(0)
    source, destination = on_tiles(graph, [0], 100_000)[0], on_tiles(graph, [1], 100_000)[0]
    order = rng.permutation(source.size)
    with pytest.warns(
        ipusim.GraphWarning, match=r"tile \d has no room for the [\d,]+ bytes of exchange code"
    ):
        engine = Engine(graph, Copy(source[order], destination))
    engine.write(source, np.arange(source.size))
    engine.run()
    assert np.array_equal(engine.read(destination), order)
