import numpy as np
import pytest

import ipusim
from ipusim import program

from .views import random_view, scattered_variables


def starts(variables, everything):
    """Each variable and their concatenation, with the position of each element in the latter."""
    first, pairs = 0, [(everything, np.arange(everything.size))]
    for variable in variables:
        pairs.append((variable, first + np.arange(variable.size).reshape(variable.shape)))
        first += variable.size
    return pairs


@pytest.mark.parametrize("seed", range(8))
def test_chains_of_views_read_and_write_as_numpy_does(seed):
    rng, dtype = np.random.default_rng(seed), [np.uint8, np.float16, np.int32, np.float64][seed % 4]
    graph = ipusim.Graph(ipusim.Target(tiles=int(rng.integers(1, 6)), ipus=1 + seed // 4))
    variables, everything = scattered_variables(rng, graph, dtype)
    engine, mirror = ipusim.Engine(graph), np.zeros(everything.size, dtype)
    for start in starts(variables, everything) * 25:
        view, positions = random_view(rng, *start)
        # An element that the view holds twice gets the same value twice.
        values = rng.integers(250, size=mirror.size).astype(dtype)[positions]
        engine.write(view, values)
        mirror[positions] = values
        np.testing.assert_array_equal(engine.read(everything), mirror)
        view, positions = random_view(rng, *start)
        np.testing.assert_array_equal(engine.read(view), mirror[positions], strict=True)


@pytest.mark.parametrize("seed", range(4))
def test_copies_between_overlapping_views_read_before_they_write(seed):
    rng, dtype = np.random.default_rng(seed), [np.uint8, np.float16, np.int32, np.int64][seed]
    graph = ipusim.Graph(ipusim.Target(tiles=3, ipus=1 + seed % 2))
    variables, everything = scattered_variables(rng, graph, dtype)
    pairs, copies, moves = starts(variables, everything), [], []
    while len(copies) < 40:
        (source, read), (destination, written) = (random_view(rng, *pairs[rng.integers(3)]) for _ in range(2))
        if read.size != written.size:
            count = min(read.size, written.size)
            source, read, destination, written = (
                v.flatten()[:count] for v in (source, read, destination, written)
            )
        if len(np.unique(written)) == written.size:
            copies.append(program.Copy(source, destination))
            moves.append((read.flatten(), written.flatten()))
    engine = ipusim.Engine(graph, copies)
    for index, (read, written) in enumerate(moves):
        engine.write(everything, mirror := rng.integers(250, size=everything.size).astype(dtype))
        engine.run(index)
        mirror[written] = mirror[read]
        np.testing.assert_array_equal(engine.read(everything), mirror)


@pytest.mark.parametrize("seed", range(4))
def test_the_latest_mapping_of_each_element_counts(seed):
    rng, graph = np.random.default_rng(seed), ipusim.Graph(ipusim.Target(tiles=9))
    x = graph.add_variable(np.float32, (5, 6, 7), "x")
    tiles, numbers = np.full(x.size, -1), np.arange(x.size).reshape(x.shape)
    for _ in range(25):
        view, positions = random_view(rng, x, numbers)
        tiles[positions] = tile = int(rng.integers(9))
        graph.set_tile_mapping(view, tile)
        view, positions = random_view(rng, x, numbers)
        mapping = graph.get_tile_mapping(view)
        for tile, ranges in enumerate(mapping):
            assert [n for each in ranges for n in each] == np.flatnonzero(tiles[positions] == tile).tolist()
        assert graph.get_tile_mapping(graph.clone(view)) == mapping


def test_a_huge_view_costs_nothing_for_each_element():
    graph = ipusim.Graph()
    x = graph.add_variable(np.float32, (10**5, 10**5))
    graph.map_linearly(x)
    assert x.T[::-3, None].broadcast_to(7, 33334, 9, 10**5).size == 7 * 33334 * 9 * 10**5
    assert sum(len(each) for ranges in graph.get_tile_mapping(x) for each in ranges) == 10**10


def test_every_element_may_have_a_tile_of_its_own():
    graph, tiles = ipusim.Graph(), np.random.default_rng(0).integers(1472, size=(400, 400))
    x = graph.add_variable(np.int8, tiles.shape)
    graph.set_tile_mapping(x.T, tiles)
    np.testing.assert_array_equal(graph.tiles_of(x), tiles.T)


def test_map_linearly_keeps_grains_whole():
    graph = ipusim.Graph(ipusim.Target(tiles=4))
    x = graph.add_variable(np.float32, 22)
    graph.map_linearly(x, grain_size=4)
    assert graph.get_tile_mapping(x) == [[range(8)], [range(8, 12)], [range(12, 20)], [range(20, 22)]]
    graph.map_linearly(x, min_elements_per_tile=11)
    assert graph.get_tile_mapping(x) == [[range(11)], [range(11, 22)], [], []]


@pytest.mark.parametrize(
    ("attempt", "kind"),
    [
        (lambda x: x[3], IndexError),
        (lambda x: x[0, 0, 0], IndexError),
        (lambda x: x[::0], IndexError),
        (lambda x: x[1.0], IndexError),
        (lambda x: x["row"], IndexError),
        (lambda x: x[[0, 5]], IndexError),
        (lambda x: x[[[0], [0, 1]]], IndexError),
        (lambda x: x[np.ones(4, bool)], IndexError),
        (lambda x: x[x], IndexError),
        (lambda x: x.reshape(5, -1), ValueError),
        (lambda x: x.reshape(-1, -1), ValueError),
        (lambda x: x.transpose(0, 0), ValueError),
        (lambda x: x.broadcast_to((3, 8)), ValueError),
        (lambda x: x.squeeze(0), ValueError),
        (lambda x: ipusim.concat([x, x.T]), ValueError),
        (lambda x: ipusim.concat([x, x], axis=2), ValueError),
        (lambda x: ipusim.concat([x, x], axis="rows"), ValueError),
        (lambda x: ipusim.concat([x, x.reinterpret(np.int32)]), ipusim.GraphError),
        (lambda x: ipusim.concat([]), ipusim.GraphError),
        (lambda x: x.reinterpret(np.int8), ipusim.GraphError),
        (lambda x: x.reinterpret("word"), ipusim.GraphError),
    ],
)
def test_bad_views_raise_a_graph_error_that_is_also_numpys_kind(attempt, kind):
    with pytest.raises(ipusim.GraphError) as caught:
        attempt(ipusim.Graph().add_variable(np.float32, (3, 4), "x"))
    assert isinstance(caught.value, kind)
