"""Variables that are never live together share memory."""

import itertools
import os

import numpy as np
import pytest

import ipusim
from engine.random_programs import LENGTH, VARIABLES, Model
from ipusim import Engine, GraphError, program
from ipusim.arch import memory
from ipusim.lowering import liveness
from ipusim.program import Call, Copy, If, Repeat, Sequence, WriteUndef

pytestmark = pytest.mark.filterwarnings("ignore::ipusim.GraphWarning")
BIG = 90_000  # Elements, of which a tile cannot hold two.


@pytest.fixture
def graph(make_graph):
    return make_graph(tiles=2, reuse_memory=True)


def unset(graph, name, size=BIG, **options):
    tensor = graph.add_variable(np.int32, size, name, **options)
    graph.set_tile_mapping(tensor, 0)
    return tensor


def produce(graph, tensor, value):
    return Copy(graph.add_constant(value).broadcast_to(tensor.shape), tensor)


@pytest.fixture
def total(graph):
    tensor = graph.variable("total", [0], tile=1)
    graph.create_host_read("total", tensor)
    return tensor


def consume(graph, tensor, total):
    return graph.execute("AddTo<int>", in_=total, amount=tensor[-1], out=total, tile=1)


def total_of(graph, main, **options):
    engine = Engine(graph, main, sanitize=True, **options)
    engine.run()
    return engine.read("total").item()


@pytest.mark.parametrize("seed", range(int(os.environ.get("IPUSIM_TEST_SEEDS", 24))))
def test_random_programs_agree_with_numpy_and_are_clean(library, seed, monkeypatch):
    if seed % 6 == 5:
        monkeypatch.setattr(liveness, "MOST_POINTS", 3)
    cycles = set()
    for reuse_memory in (False, True):
        model = Model(seed, library, reuse_memory)
        engine = Engine(model.graph, [each for each, _ in model.programs], sanitize=reuse_memory or seed % 2)
        values = np.ones((VARIABLES, LENGTH), np.int32)
        runs = []
        for index in (0, 1, 0, 1):
            values[0] = np.random.default_rng([seed, len(runs)]).integers(0, 4, LENGTH)
            engine.write("first", values[0])
            runs.append(engine.run(index).cycles)
            model.programs[index][1](values)
            np.testing.assert_array_equal(engine.read("total"), values[1])
        cycles.add(tuple(runs))
    assert len(cycles) == 1


def test_a_long_chain_needs_two_of_its_links(make_graph):
    graph = make_graph(tiles=1, reuse_memory=True)
    links = [unset(graph, "link", 25_000) for _ in range(300)]
    graph.create_host_write("in", links[0])
    graph.create_host_read("out", links[-1])
    main = Sequence(graph.execute("AddTo<int>", in_=a, amount=1, out=b) for a, b in itertools.pairwise(links))
    engine = Engine(graph, main, profile=True)
    engine.write("in", 5)
    (layout,) = engine.run().profile.recording.layouts
    assert (engine.read("out") == 304).all()
    assert sum(each.at_peak for each in layout.allocations if each.name == "link") == 4


def test_a_variable_gives_its_memory_away_between_two_lives(graph, total):
    a, b = unset(graph, "a"), unset(graph, "b")
    steps = [
        (produce(graph, each, value), consume(graph, each, total))
        for each, value in ((a, 1), (b, 10), (a, 100))
    ]
    assert total_of(graph, Repeat(2, Sequence(*steps))) == 222


def test_a_variable_that_is_written_in_parts_is_not_live_before(graph, total):
    main = Sequence()
    for name in "ab":
        tensor = unset(graph, name)
        main.add(produce(graph, tensor[:7], 1), program.Sync(), produce(graph, tensor[7:], 2))
        main.add(consume(graph, tensor, total), consume(graph, tensor[:1], total))
    assert total_of(graph, main) == 6


def test_a_function_keeps_alive_only_what_each_caller_needs(graph, total):
    call, main = Call(graph.add_function(graph.execute("Bump", x=total[0], by=100, tile=1))), Sequence()
    for name in "ab":
        tensor = unset(graph, name)
        main.add(produce(graph, tensor, 1), call, consume(graph, tensor, total))
    assert total_of(graph, main) == 202


def test_calls_that_multiply_without_end_still_compile(graph, total):
    body = graph.execute("Bump", x=total[0], by=1, tile=1)
    for _ in range(80):
        body = Sequence(body, body)
    engine = Engine(graph, body)
    with pytest.raises(ipusim.TileFault, match="timeout"):
        engine.run(max_cycles=10_000)


@pytest.mark.parametrize("undefines", [False, True])
def test_write_undef_ends_a_life_that_an_update_would_prolong(graph, total, undefines):
    main = Sequence()
    for name in "ab":
        tensor = unset(graph, name)
        main.add([WriteUndef(tensor)] * undefines, graph.execute("Accumulate", in_=tensor[:0], total=tensor))
    if undefines:
        Engine(graph, main)
    else:
        with pytest.raises(GraphError, match="does not fit") as caught:
            Engine(graph, main)
        assert "a (variable)" in str(caught.value) and "b (variable)" in str(caught.value)


def test_what_a_loop_carries_and_a_branch_may_skip_stays_alive(graph, total):
    carried, other = unset(graph, "carried", 4), unset(graph, "other", 4)
    never = graph.variable("never", 0, tile=0)
    body = Sequence(
        If(never, produce(graph, carried, 9)), consume(graph, carried, total), produce(graph, other, 50)
    )
    assert total_of(graph, Sequence(produce(graph, carried, 1), Repeat(3, body))) == 3


def test_what_nothing_reaches_needs_neither_memory_nor_a_tile(graph, total):
    graph.add_variable(np.float32, 10**9, "unmapped")
    graph.set_initial_value(unset(graph, "idle", memory.SIZE), 7)
    assert total_of(graph, graph.execute("Bump", x=total[0], by=4)) == 4


def test_the_host_may_use_only_what_is_declared(graph):
    x, y = graph.variable("x", np.arange(8)), graph.variable("y", np.zeros(8))
    graph.create_host_write("x", x)
    graph.create_host_read("half", y[:4])
    engine = Engine(graph, Copy(x, y))
    engine.write(x[::2], 9)
    engine.run()
    assert engine.read("half").tolist() == [9, 1, 9, 3] and engine.read(y[1:3]).tolist() == [1, 9]
    with pytest.raises(GraphError, match="create_host_read"):
        engine.read(y)
    with pytest.raises(GraphError, match=r"create_host_write.*did you mean 'x'"):
        engine.write("xx", 0)
    with pytest.raises(GraphError, match="already a host tensor"):
        graph.create_host_read("half", x)


@pytest.mark.parametrize("how", ["output", "undefine", "scope"])
def test_the_sanitizer_poisons_a_variable_when_its_life_begins(make_graph, how):
    graph, second = make_graph(tiles=2, reuse_memory=how != "scope"), Sequence()
    total = graph.variable("total", [0], tile=1)
    graph.create_host_read("total", total)
    first = Sequence()
    earlier, later = (unset(graph, "big", scope=each if how == "scope" else None) for each in (first, second))
    first.add(produce(graph, earlier, 1), consume(graph, earlier, total))
    second.add(
        {"output": graph.execute("FillFirst", out=later), "undefine": WriteUndef(later), "scope": ()}[how]
    )
    second.add(consume(graph, later, total))
    with pytest.raises(ipusim.TileFault, match="uninitialised"):
        total_of(graph, Sequence(first, second))


def test_without_reuse_an_output_keeps_what_it_leaves_and_write_undef_only_poisons(make_graph):
    graph = make_graph()
    x, y = graph.variable("x", [5, 6, 7], tile=1), graph.variable("y", [0], tile=0)
    use = graph.execute("AddTo<int>", in_=x[2:], amount=0, out=y)
    engine = Engine(
        graph, [Sequence(graph.execute("FillFirst", out=x), use), Sequence(WriteUndef(x), use)], True
    )
    engine.run(0)
    assert engine.read(x).tolist() == [1, 6, 7]
    with pytest.raises(ipusim.TileFault, match="uninitialised"):
        engine.run(1)
