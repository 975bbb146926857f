"""Fields take any view, and the result never depends on where things lie or in what order they run."""

import numpy as np
import pytest
from graph.views import random_view, scattered_variables

from ipusim import Engine, concat
from ipusim.program import Execute, Repeat

TYPES = {"unsigned char": np.uint8, "short": np.int16, "int": np.int32, "float": np.float32}


@pytest.mark.parametrize("seed", range(16))
def test_vertices_read_and_write_any_views(make_graph, seed):
    """Each reads what others write in the same step, and narrow outputs share words."""
    rng, name = np.random.default_rng(seed), list(TYPES)[seed % 4]
    graph = make_graph(tiles=int(rng.integers(1, 4)), ipus=1 + seed // 8)
    _, everything = scattered_variables(rng, graph, TYPES[name], count=3)
    steps, moves = [], []
    for _ in range(6):
        step, move, free = graph.add_compute_set(), [], np.ones(everything.size, bool)
        for amount in range(20):
            first, stride = rng.integers(everything.size), rng.choice([1, 1, 1, 2, -1])
            written = np.arange(everything.size)[first::stride][: rng.integers(9)]
            source, read = random_view(rng, everything, np.arange(everything.size), steps=2)
            source, read = source.flatten()[-len(written) :], read.flatten()[-len(written) :]
            if free[written].all() and len(read) == len(written) and not np.isin(read, written).any():
                fields = {"in": source, "amount": amount, "out": everything[written]}
                graph.add_vertex(step, f"AddTo<{name}>", fields, int(rng.integers(graph.target.num_tiles)))
                free[written] = False
                move.append((read, amount, written))
        steps.append(Execute(step))
        moves.append(move)
    engine = Engine(graph, steps, tight_alignment=seed % 3 == 0)
    engine.write(everything, mirror := rng.integers(100, size=everything.size).astype(TYPES[name]))
    for index, move in enumerate(moves):
        engine.run(index)
        old = mirror.copy()
        for read, amount, written in move:
            mirror[written] = old[read] + amount
        np.testing.assert_array_equal(engine.read(everything), mirror)


def test_nested_fields_take_ragged_lists_and_matrices(graph):
    values = np.arange(24).reshape(4, 6)
    x, sums = graph.variable("x", values), graph.variable("sums", np.zeros(12))
    steps = [
        graph.execute("SumRows", 1, rows=x.T, sums=sums[:6]),
        graph.execute("SumRows", 2, rows=[x[2], x[:0, 0], [5, 6], concat([x[0], x[3]])], sums=sums[6:10]),
        graph.execute("SumRows", 2, rows=[], sums=sums[10:]),
        graph.execute("NegateList", 3, rows=[x[3, 1:], x[0, :0], x[:2, 2]]),
    ]
    engine = Engine(graph, steps)
    for index in range(4):
        engine.run(index)
    assert engine.read(sums).tolist() == [*values.sum(0), 87, 0, 11, 138, 0, 0]
    values[3, 1:] *= -1
    values[:2, 2] *= -1
    np.testing.assert_array_equal(engine.read(x), values)


def test_a_vertex_may_be_wired_after_it_is_added(graph):
    x, step = graph.variable("x", 1), graph.add_compute_set()
    vertex = graph.add_vertex(step, "Bump")
    graph.connect(vertex["x"], x)
    graph.set_initial_value(vertex["by"], 4)
    graph.set_tile_mapping(vertex, 2)
    graph.set_perf_estimate(vertex, 10**9)
    engine = Engine(graph, Execute(step))
    assert engine.run().cycles < 10_000 and engine.read(x) == 5


def spinning(graph, passes, tiles):
    out, step = graph.variable("out", np.zeros((len(passes), 2)), dtype=np.uint32), graph.add_compute_set()
    for row, count, tile in zip(out, passes, tiles, strict=True):
        graph.add_vertex(step, "Spin", {"passes": count, "out": row[0], "worker": row[1]}, tile)
    return Execute(step), out


def test_six_vertices_run_side_by_side(make_graph):
    cycles = {}
    for count in (1, 6, 7, 12):
        graph = make_graph(tiles=1)
        step, out = spinning(graph, [1000] * count, [0] * count)
        engine = Engine(graph, step)
        cycles[count] = engine.run().cycles
        assert len(set(engine.read(out[:, 1]).tolist())) == min(count, 6)
    assert cycles[6] < 1.02 * cycles[1] and 1.95 * cycles[1] < cycles[7] <= cycles[12] < 2.05 * cycles[1]


def test_any_number_of_threads_gives_the_same_bits_and_cycles(make_graph):
    rng, graph = np.random.default_rng(0), make_graph(tiles=20, ipus=2)
    step, out = spinning(graph, rng.integers(5000, size=300), rng.integers(40, size=300))
    noise = graph.variable("noise", np.zeros(40), dtype=np.uint32)
    for tile in range(40):
        graph.add_vertex(step.compute_set, "Random", {"out": noise[tile]}, tile)

    def outcome(threads, seed=5):
        engine = Engine(graph, Repeat(2, step), threads=threads, seed=seed)
        return engine.run(), engine.read(out).tolist(), engine.read(noise).tolist()

    assert outcome(1) == outcome(2) == outcome(7) == outcome(None) != outcome(1, seed=6)
    assert len(set(outcome(1)[2])) == 40
