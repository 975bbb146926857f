import numpy as np
import pytest

import ipusim
from ipusim import Engine
from ipusim.program import (
    Call,
    Copy,
    Execute,
    If,
    PrintTensor,
    Repeat,
    RepeatWhileTrue,
    Sequence,
    Switch,
    Sync,
)


@pytest.fixture
def count(graph):
    return graph.variable("count", 0, tile=1)


@pytest.fixture
def bump(graph, count):
    return lambda by: graph.execute("Bump", tile=1, x=count, by=by)


def test_memory_persists_between_runs_and_programs(graph, count, bump):
    twice = graph.add_function(Repeat(2, bump(10)))
    engine = Engine(graph, [Sequence(Repeat(3, Call(twice)), Repeat(0, bump(7))).add(Call(twice)), bump(1)])
    for index in (0, 1, 1, 0):
        engine.run(index)
    assert engine.read(count) == 162
    assert Engine(graph).read(count) == 0


@pytest.mark.parametrize(
    ("dtype", "true"),
    [(bool, True), (np.int8, -1), (np.uint16, 256), (np.int32, -(2**31)), (np.int64, 2**40)],
)
def test_a_predicate_is_true_when_it_is_not_zero(graph, count, bump, dtype, true):
    flags = graph.variable("flags", [true, 0, true], tile=2, dtype=dtype)
    steps = If(flags[0], bump(1), bump(10)), If(flags[1:2], bump(100), bump(1000)), If(flags[1], bump(5))
    engine = Engine(graph, Sequence(*steps))
    engine.run()
    assert engine.read(count) == 1001


def test_a_loop_prepares_before_each_test(graph, count, bump):
    left = graph.variable("left", 5, tile=3)
    engine = Engine(graph, RepeatWhileTrue(graph.execute("Bump", x=left, by=-1), left, bump(1)))
    engine.run()
    assert (engine.read(left), engine.read(count)) == (0, 4)


def test_switch_takes_a_dict_pairs_or_a_list(graph, count, bump):
    selector, first, second = graph.variable("selector", 0, tile=0), bump(1), bump(2)
    switches = [
        Switch(selector, {-3: first, 1: second}, bump(9)),
        Switch(selector, [(-3, first), (1, second)]),
        Switch(selector, [first, second]),
    ]
    engine = Engine(graph, switches)
    for index, value, expected in [(0, -3, 1), (0, 0, 9), (1, 1, 2), (1, 0, 0), (2, 0, 1), (2, 2, 0)]:
        engine.write(selector, value)
        engine.write(count, 0)
        engine.run(index)
        assert engine.read(count) == expected


def test_output_comes_in_the_order_of_steps_and_then_of_tiles(graph):
    x, speak = graph.variable("x", [[1, 2], [3, 4]]), graph.add_compute_set()
    for tile in (3, 0):
        graph.add_vertex(speak, "Say", {"number": x.flatten()[tile]}, tile=tile)
    engine = Engine(graph, Sequence(Execute(speak), PrintTensor("column", x[:, 1])))
    for _ in range(2):
        assert engine.run().stdout == "[tile 0] got 1\n[tile 3] got 4\ncolumn: [2 4]\n"


def test_cycles_are_split_by_kind(graph, bump):
    x, y = graph.variable("x", np.arange(4000), tile=0), graph.variable("y", np.zeros(4000), tile=2)
    step = bump(1)
    engine = Engine(graph, [step, Repeat(5, step), Sync(), Copy(x, y), Copy(x[:2000], y[:2000]), Sequence()])
    once, five, sync, whole, half, nothing = map(engine.run, range(6))
    assert once.cycles == once.compute_cycles > 0 and five.cycles == 5 * once.cycles
    assert sync.cycles == sync.sync_cycles == whole.sync_cycles > 0
    assert whole.exchange_cycles - half.exchange_cycles == 2000  # A word in each cycle.
    assert whole.cycles == whole.exchange_cycles + whole.sync_cycles
    assert nothing.cycles == 0


def test_independent_neighbouring_copies_share_one_exchange(graph):
    x, y = graph.variable("x", np.arange(40).reshape(4, 10)), graph.variable("y", [7, 8], 0, np.int8)
    halos = [Copy(x[tile, 5:], x[tile - 1, :5]) for tile in range(4)]
    chain = [Copy(x[tile], x[tile + 1]) for tile in range(3)]
    engine = Engine(graph, [halos[0], Sequence(halos, Copy(y[0], y[1])), Sequence(chain)])
    one, together = engine.run(0), engine.run(1)
    assert together.sync_cycles == one.sync_cycles and engine.read(y).tolist() == [7, 7]
    assert engine.read(x[:, 0]).tolist() == [15, 25, 35, 5]
    assert engine.run(2).sync_cycles > 2.5 * one.sync_cycles and engine.read(x[3, 0]) == 15


@pytest.mark.parametrize("seed", range(4))
def test_a_sequence_of_copies_acts_as_if_they_ran_in_turn(graph, seed):
    rng, main = np.random.default_rng(seed), Sequence()
    mirrors = [np.arange(120, dtype=dtype) for dtype in (np.int8, np.int32, np.int32)]
    tensors = [graph.variable("v", mirror, dtype=mirror.dtype) for mirror in mirrors]
    for _ in range(150):
        source, destination = (0, 0) if rng.random() < 0.3 else rng.integers(1, 3, 2)
        count = rng.integers(6)
        read, written = (slice(n, n + count * k, k) for n, k in rng.integers([0, 1], [100, 4], (2, 2)))
        main.add(Copy(tensors[source][read], tensors[destination][written]))
        mirrors[destination][written] = mirrors[source][read].copy()
    engine = Engine(graph, main)
    engine.run()
    for tensor, mirror in zip(tensors, mirrors, strict=True):
        np.testing.assert_array_equal(engine.read(tensor), mirror)


def test_a_copy_between_chips_costs_more(make_graph):
    graph = make_graph(tiles=2, ipus=3)
    x, near, far = (graph.variable("v", np.arange(500) * (tile == 0), tile) for tile in (0, 1, 5))
    engine = Engine(graph, [Copy(x, near), Copy(x, far)])
    assert engine.run(0).cycles < engine.run(1).cycles
    assert engine.read(far).tolist() == list(range(500))


def test_constants_need_no_mapping(graph):
    x, y = graph.variable("x", np.zeros((4, 3))), graph.variable("y", np.zeros(3), tile=3)
    row, unused = graph.add_constant([1, 2, 3], "row"), graph.add_constant(np.arange(3000.0))
    add = graph.execute("AddTo<int>", tile=2, in_=row[::-1], amount=graph.add_constant(5), out=y)
    engine = Engine(graph, Sequence(Copy(row.broadcast_to(4, 3), x), add))
    engine.run()
    assert engine.read(x).tolist() == [[1, 2, 3]] * 4 and engine.read(y).tolist() == [8, 7, 6]
    np.testing.assert_array_equal(engine.read(unused), np.arange(3000.0))


def test_a_built_engine_ignores_later_changes(graph, count, bump):
    step = bump(1)
    main = Sequence(step)
    engine = Engine(graph, main)
    main.add(bump(10))
    graph.add_vertex(step.compute_set, "Bump", {"x": graph.variable("late", 0), "by": 1}, tile=0)
    graph.set_tile_mapping(count, 3)
    engine.run()
    assert engine.read(count) == 1


@pytest.mark.parametrize("body", ["vertex", "copy", "nothing"])
def test_an_endless_loop_times_out(graph, count, bump, body):
    one = graph.variable("one", 1, tile=0)
    step = bump(1) if body == "vertex" else Copy(one, count) if body == "copy" else Sequence()
    with pytest.raises(ipusim.TileFault, match="100,000 cycles") as caught:
        Engine(graph, RepeatWhileTrue(Sequence(), one, step)).run(max_cycles=100_000)
    assert caught.value.kind == "timeout"


def test_a_limit_of_exactly_the_cycles_needed_is_enough(graph, bump):
    engine = Engine(graph, Repeat(3, Sequence(bump(1), Sync(), bump(1))))
    needed = engine.run().cycles
    assert engine.run(max_cycles=needed).cycles == needed
    with pytest.raises(ipusim.TileFault, match=f"{needed - 1:,} cycles"):
        engine.run(max_cycles=needed - 1)


def test_repeating_nothing_takes_no_time(graph):
    nothing = Sequence(Execute(graph.add_compute_set()), Repeat(10**15, Sequence()))
    assert Engine(graph, Repeat(10**15, nothing)).run(max_cycles=10).cycles == 0
