import numpy as np
import pytest

import ipusim
from ipusim import Engine, GraphError, Target, ops, program

NUMBERS = ["f2", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
REDUCTIONS = {
    "sum": (NUMBERS, lambda rows: rows.sum(0, rows.dtype)),
    "square_sum": (NUMBERS, lambda rows: (rows * rows).sum(0, rows.dtype)),
    "product": (NUMBERS, lambda rows: rows.prod(0, rows.dtype)),
    "mean": (["f2", "f4"], lambda rows: rows.sum(0) / len(rows)),
    "min": ([*NUMBERS, "?"], lambda rows: rows.min(0)),
    "max": ([*NUMBERS, "?"], lambda rows: rows.max(0)),
    "all": (["?"], lambda rows: rows.all(0)),
    "any": (["?"], lambda rows: rows.any(0)),
}


def random_groups(rng, replicas):
    size = int(rng.choice([each for each in range(2, replicas + 1) if replicas % each == 0]))
    everyone, shuffled = np.arange(replicas), rng.permutation(replicas).reshape(-1, size)
    return [
        (None, everyone[None]),
        (size, everyone.reshape(-1, size)),
        (ops.Group("orthogonal", size), everyone.reshape(size, -1).T),
        (shuffled.tolist(), shuffled),
    ][rng.integers(4)]


def scattered(rng, graph, shape, dtype, name):
    tensor = (
        graph.add_variable(dtype, shape[::-1], name).T
        if rng.random() < 0.3
        else graph.add_variable(dtype, shape, name)
    )
    if rng.random() < 0.5:
        graph.map_linearly(tensor)
    else:
        graph.set_tile_mapping(tensor, rng.integers(graph.target.num_tiles, size=shape) if shape else 0)
    graph.create_host_write(name, tensor)
    return tensor


@pytest.mark.parametrize("seed", range(24))
def test_they_agree_with_numpy(seed):
    rng = np.random.default_rng(seed)
    replicas = (64, 2, 3, 4, 6, 8, 12, 16)[seed % 8] if seed % 8 or seed == 0 else 5
    chips = 1 if replicas > 8 else int(rng.integers(1, 3))
    graph = ipusim.Graph(
        Target(tiles=int(rng.integers(1, 6)), ipus=replicas * chips),
        replicas=replicas,
        reuse_memory=seed % 3 == 0,
    )
    (group, members), prog = random_groups(rng, replicas), program.Sequence()
    size, op = members.shape[1], str(rng.choice(list(REDUCTIONS)))
    dtypes, reduce = REDUCTIONS[op]
    dtype, shape = rng.choice(dtypes), tuple(rng.choice([1, 2, 3, 7, 20], rng.integers(3)).tolist())
    x, rows = scattered(rng, graph, shape, dtype, "x"), scattered(rng, graph, (size, *shape), dtype, "rows")
    results = {
        "all_reduce": ops.all_reduce(graph, x, prog, op, group),
        "reduce_scatter": ops.reduce_scatter(graph, x, prog, op, group=group),
        "all_gather": ops.all_gather(graph, x, prog, group=group),
        "all_to_all": ops.all_to_all(graph, rows, prog, group=group),
    }
    for name, result in results.items():
        graph.create_host_read(name, result)
    engine = Engine(graph, prog, sanitize=seed % 2)
    # Small enough for every order of the arithmetic to be exact.
    choices = [-1, 1, 1, 1, 1, 1, 1, 1, 2] if op == "product" else [0, 1, 1, 2, -3]
    given = rng.choice(choices, (replicas, *shape)).astype(dtype)
    given_rows = rng.integers(0, 100, (replicas, size, *shape)).astype(dtype)
    engine.write("x", given)
    engine.write("rows", given_rows)
    engine.run()
    found, chip = (
        {name: engine.read(name) for name in results},
        graph.tiles_of(x).ravel() // graph.target.tiles,
    )
    for own in members:
        total = np.asarray(reduce(given[own])).astype(dtype)
        shares = [total.ravel()[chip == each] for each in np.unique(chip)]
        parts = np.hstack([np.pad(each, (0, -len(each) % size)).reshape(size, -1) for each in shares])
        for place, replica in enumerate(own):
            np.testing.assert_array_equal(found["all_reduce"][replica], total)
            np.testing.assert_array_equal(found["reduce_scatter"][replica], parts[place])
            np.testing.assert_array_equal(found["all_gather"][replica], given[own])
            np.testing.assert_array_equal(found["all_to_all"][replica], given_rows[own, place])


def reduction_of(replicas, count, tiles=4, **options):
    graph, prog = ipusim.Graph(Target(tiles=tiles, ipus=replicas), replicas=replicas), program.Sequence()
    x = graph.add_variable(np.float32, count, "x")
    graph.map_linearly(x)
    ops.all_reduce(graph, x, prog, out=x)
    return Engine(graph, prog, **options), x


def test_sums_round_in_the_order_of_the_manual():
    engine, x = reduction_of(5, 50)
    given = np.random.default_rng(0).normal(size=(5, 5, 10)).astype(np.float32)
    engine.write(x, given.reshape(5, -1))
    engine.run()
    ring = [0, 2, 4, 3, 1]
    expected = [sum(given[each, part] for each in np.roll(ring, -1 - ring.index(part))) for part in range(5)]
    assert (engine.read(x) == np.ravel(expected)).all()


def test_a_large_reduction_takes_the_time_of_its_bytes_on_the_links():
    replicas, count = 4, 1 << 20
    run = reduction_of(replicas, count, tiles=256)[0].run()
    assert run.cycles == pytest.approx(2 * (replicas - 1) / replicas * 4 * count / 19.9, rel=0.15)


def test_a_refusal_leaves_the_graph_as_it_was():
    graph, prog = ipusim.Graph(Target(tiles=2, ipus=4), replicas=4), program.Sequence()
    x = graph.add_variable(np.int32, (3, 2), "x")
    graph.map_linearly(x)
    for words, call in {
        "cannot part 4 replicas by .*3": lambda: ops.all_reduce(graph, x, prog, group=3),
        "cannot part": lambda: ops.all_gather(graph, x, prog, group=[[0, 1], [1, 2]]),
        "no operation 'median'": lambda: ops.all_reduce(graph, x, prog, "median"),
        "does not take that type": lambda: ops.reduce_scatter(graph, x, prog, "mean"),
        r"shape \(3, 2\).*4 replicas": lambda: ops.all_to_all(graph, x, prog),
        r"the result is int32 of shape \(2,\)": lambda: ops.reduce_scatter(graph, x, prog, out=x),
    }.items():
        with pytest.raises(GraphError, match=words):
            call()
    assert (len(graph.variables), graph.replica_indices, prog.programs) == (1, [], [])
