"""`add_vertices` makes what `add_vertex` would, one at a time."""

import numpy as np
import pytest

import ipusim
from ipusim import Engine, GraphError, program

COUNT = 10


def cases(graph, generator):
    """For each class, its fields with an item for each vertex, or one value for all."""

    def variable(*shape):
        tensor = graph.variable("x", generator.integers(0, 99, shape))
        graph.set_tile_mapping(tensor, generator.integers(0, graph.target.num_tiles, shape))
        return tensor

    shared, ragged = variable(5), variable(COUNT, COUNT)
    return {
        "AddTo<int>": [
            {"in": variable(5, COUNT).T, "amount": 3, "out": variable(COUNT, 5)},
            {
                "in": shared.broadcast_to(COUNT, 5),
                "amount": np.arange(COUNT),
                "out": variable(COUNT, 5)[::-1],
            },
            {
                "in": generator.integers(0, 9, (COUNT, 2)),
                "amount": shared[1],
                "out": variable(2 * COUNT).reshape(-1, 2),
            },
            {
                "in": [ragged[n, :n] for n in range(COUNT)],
                "amount": [1] * COUNT,
                "out": [ragged[n, :n] for n in range(COUNT)],
            },
            {
                "in": variable(40)[generator.integers(0, 40, (COUNT, 3))],
                "amount": 0,
                "out": variable(COUNT, 3),
            },
        ],
        "Bump": [{"x": variable(COUNT), "by": 2}, {"x": variable(COUNT), "by": np.arange(COUNT)}],
        "SumRows": [{"rows": variable(COUNT, 3, 4), "sums": variable(COUNT, 3)}],
        "NegateList": [{"rows": variable(COUNT, 2, 3)}],
    }


@pytest.mark.parametrize("seed", range(4))
def test_bulk_and_single_vertices_give_the_same_bits_and_cycles(make_graph, seed):
    results = []
    for in_bulk in (False, True):
        graph, generator = make_graph(tiles=3, ipus=1 + seed % 2), np.random.default_rng(seed)
        main, outputs = program.Sequence(), []
        for name, variants in cases(graph, generator).items():
            for fields in variants:
                compute_set, tiles = (
                    graph.add_compute_set(),
                    generator.integers(0, graph.target.num_tiles, COUNT),
                )
                if in_bulk:
                    added = graph.add_vertices(compute_set, name, fields, tiles=tiles)
                    assert [each.tile for each in added] == tiles.tolist()
                for index in range(0 if in_bulk else COUNT):
                    own = {key: value[index] if dimensions(value) else value for key, value in fields.items()}
                    graph.add_vertex(compute_set, name, own, tile=tiles[index])
                main.add(program.Execute(compute_set))
                outputs += [value for value in fields.values() if isinstance(value, ipusim.Tensor)]
        engine = Engine(graph, main, sanitize=True)
        results.append((engine.run().cycles, [engine.read(each).tolist() for each in outputs]))
    assert results[0] == results[1]


def dimensions(value):
    return 1 if isinstance(value, list) else getattr(value, "ndim", 0)


def test_a_field_may_be_connected_later_or_again(graph):
    x, compute_set = graph.variable("x", [0, 0, 0]), graph.add_compute_set()
    vertices = graph.add_vertices(compute_set, "Bump", {"by": 1}, tiles=[0, 1, 2])
    for vertex, element in zip(vertices, x, strict=True):
        graph.connect(vertex["x"], element)
    graph.set_initial_value(vertices[1]["by"], 5)
    engine = Engine(graph, program.Execute(compute_set))
    engine.run()
    assert engine.read(x).tolist() == [1, 5, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"amount": [1, 2]}, "each of the 3 vertices, but has 2"),
        ({"amount": 2**40}, "does not fit"),
        ({"amount": np.ones((3, 2))}, "is a single int"),
        ({"in": 1}, "takes an array"),
        ({"out": np.zeros((3, 2))}, "is written"),
        ({"outt": 1}, "did you mean 'out'"),
        ({"tiles": [0, 1, 4]}, "tiles 0 to 3"),
        ({"tiles": [0.5, 1, 2]}, "list of integers"),
        ({"tiles": None}, "list of integers"),
    ],
)
def test_a_refusal_says_why_and_leaves_the_graph_as_it_was(graph, change, message):
    x, compute_set = graph.variable("x", np.ones((3, 2))), graph.add_compute_set()
    before = repr(graph)
    fields = {"in": np.ones((3, 2), int), "amount": 1, "out": x, "tiles": [0, 1, 2]} | change
    with pytest.raises(GraphError, match=message):
        graph.add_vertices(compute_set, "AddTo<int>", tiles=fields.pop("tiles"), fields=fields)
    assert repr(graph) == before and not compute_set.vertices


def test_vertices_that_write_one_element_are_named(graph):
    x, compute_set = graph.variable("x", [0, 0]), graph.add_compute_set("twice")
    graph.add_vertices(compute_set, "Bump", {"x": x[[0, 1, 0]], "by": 1}, tiles=[0, 1, 2])
    with pytest.raises(GraphError, match=r"vertex 0 .* and .*vertex 2 .* both write x\[0\]"):
        Engine(graph, program.Execute(compute_set))
