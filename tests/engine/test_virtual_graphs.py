import numpy as np
import pytest

import ipusim
from ipusim import Engine, errors, ops
from ipusim.program import Sequence


@pytest.mark.parametrize(
    ("arguments", "tiles", "ipus"),
    [
        ((2,), [0, 1, 4, 5, 8, 9], 3),
        (([3, 1],), [3, 1, 7, 5, 11, 9], 3),
        ((5, 8), [5, 6, 7], 1),
        ((4, 12), list(range(4, 12)), 2),
    ],
)
def test_every_call_renumbers_tiles(make_graph, arguments, tiles, ipus):
    graph = make_graph(ipus=3)
    virtual, count = graph.create_virtual_graph(*arguments), len(tiles)
    assert (virtual.target.num_tiles, virtual.target.ipus) == (count, ipus)
    x = virtual.add_variable(np.int32, (4, count))
    virtual.map_linearly(x[0])
    virtual.set_tile_mapping(x[1], np.arange(count))
    virtual.set_tile_mapping(x[2], virtual.get_tile_mapping(x[0]))
    for tile in range(count):
        virtual.set_tile_mapping(x[3, tile], tile)
    assert graph.tiles_of(virtual.clone(x)).tolist() == [tiles] * 4
    assert virtual.tiles_of(x).tolist() == [list(range(count))] * 4
    step = graph.add_compute_set()
    virtual.add_vertices(step, "Barrier", tiles=range(count))
    virtual.add_vertex(step, "Barrier", tile=1)
    virtual.set_tile_mapping(virtual.add_vertex(step, "Barrier"), 2)
    assert [vertex.tile for vertex in step.vertices] == [*tiles, *tiles[1:3]]


def test_virtual_graphs_nest(graph):
    inner = graph.create_virtual_graph([3, 2, 0]).create_virtual_graph(1, 3)
    assert inner.get_top_level_graph() is graph is graph.get_top_level_graph()
    assert graph.tiles_of(inner.variable("x", [1, 2])).tolist() == [2, 0]
    with pytest.raises(errors.BadMapping, match="tiles 0 to 1"):
        inner.variable("y", 0, 2)
    with pytest.raises(errors.BadMapping, match="outside this virtual graph, on top-level tile 1"):
        inner.get_tile_mapping(graph.variable("z", 0, 1))


@pytest.mark.parametrize("arguments", [(0,), (5,), ([1, 1],), ([4],), ([],), (1.5,), (2, 2), (2, 6), (0, 9)])
def test_bad_tiles(make_graph, arguments):
    with pytest.raises(errors.BadMapping, match="virtual graph"):
        make_graph(ipus=2).create_virtual_graph(*arguments)


@pytest.mark.parametrize("reuse", [False, True])
def test_operators_keep_to_their_virtual_graph(make_graph, reuse):
    graph = make_graph(tiles=8, reuse_memory=reuse)
    left, right = graph.create_virtual_graph(3), graph.create_virtual_graph([7, 5, 4])
    values = np.random.default_rng(0).integers(-3, 4, (48, 48)).astype(np.float32)
    x, prog = left.variable("x", values, dtype=np.float32), Sequence()
    doubled = ops.add(left, x, x, prog)
    before = len(graph.vertex_log)
    product = ops.matmul(right, ops.relu(right, doubled, prog), x, prog)
    total = ops.reduce(right, ops.add(right, product, product, prog), prog, "sum", axes=0)
    ipusim.set_stochastic_rounding(right, prog, False)
    assert set(graph.vertex_log.tile[:before]) == {0, 1, 2}
    assert set(graph.vertex_log.tile[before:]) == {4, 5, 7}
    graph.create_host_read("total", total)
    engine = Engine(right, prog)
    engine.run()
    assert (engine.read(total) == 2 * (np.maximum(2 * values, 0) @ values).sum(axis=0)).all()
