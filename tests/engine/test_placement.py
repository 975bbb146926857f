import itertools

import numpy as np
import pytest

import ipusim
from ipusim import Engine
from ipusim.executable.memory_map import Use
from ipusim.executable.steps import Compute
from ipusim.program import Copy, Execute, Sequence

BASE, INTERLEAVED, END = 0x4C000, 0x80000, 0xE8000


def elements(start, size):
    return {a >> 14 if a < INTERLEAVED else a >> 15 << 1 for a in range(start, start + size, 4)}


# What each vertex declares, given the addresses and sizes of its two fields.
DEMANDS = {
    "Aligned": lambda a, b, *_: a % 4 == 0 and b % 64 == 0,
    "Interleaved": lambda a, b, *_: a % 16 == 0 and a >= INTERLEAVED and b < BASE + 2**18,
    "Elements": lambda a, b, m, n: a % 8 == 0 and not elements(a, m) & elements(b, n),
    "Regions": lambda a, b, m, n: b % 8 == 0 and (a + m <= INTERLEAVED <= b or b + n <= INTERLEAVED <= a),
}


def words(graph, name, count, tile=0):
    return graph.variable(name, np.arange(count), tile, np.uint32)


def assert_nothing_overlaps(engine):
    executable = engine.executable
    for tile in range(executable.target.num_tiles):
        for step in (step for step in executable.steps if isinstance(step, Compute)):
            spans = sorted(
                (a.address, a.address + a.size) for a in executable.memory.live(tile, step.lifetime)
            )
            edges = [BASE, *itertools.chain(*spans), END]
            assert edges == sorted(edges)


@pytest.mark.parametrize("seed", range(30))
def test_random_placements_never_overlap_and_meet_every_constraint(make_graph, seed):
    rng, graph = np.random.default_rng(seed), make_graph(tiles=2)
    sizes = rng.integers(2, rng.choice([10, 300, 5000], 8))
    variables = [words(graph, f"v{n}", size, int(rng.integers(2))) for n, size in enumerate(sizes)]
    pins = {}
    for variable, start in zip(
        variables, rng.choice(range(BASE, END - 0x8000, 0x10000), 3, False), strict=False
    ):
        pins[variable] = range(start, start + 0x6000)
        graph.place(variable, within=pins[variable])
    main, uses = Sequence(), []
    for _ in range(3):
        step = graph.add_compute_set()
        main.add(Execute(step))
        for name in rng.choice(list(DEMANDS), 4):
            firsts, tile = rng.choice([0, 0, 1], 2), int(rng.integers(2))
            # A place could contradict what these two need.
            chosen = rng.integers(3 * (name in ("Interleaved", "Regions")), 8, size=2)
            a, b = (variables[n][first:] for n, first in zip(chosen, firsts, strict=True))
            report = words(graph, "report", 3, tile)
            graph.add_vertex(step, name, {"a": a, "b": b, "report": report}, tile)
            uses.append((name, report, a.nbytes, b.nbytes, firsts.sum()))
    engine = Engine(graph, main, tight_alignment=seed % 3 == 0)
    engine.run()
    for name, report, *lengths, total in uses:
        *addresses, seen = engine.read(report).tolist()
        assert DEMANDS[name](*addresses, *lengths) and seen == total
    for variable in variables:
        np.testing.assert_array_equal(engine.read(variable), np.arange(variable.size))
    for variable, within in pins.items():
        for each in (a for tile in (0, 1) for a in engine.executable.memory.allocations(tile)):
            assert each.name != variable.name or within.start <= each.address <= within.stop - each.size
    assert_nothing_overlaps(engine)


def addresses(graph, vertex, a, b, **options):
    report = words(graph, "report", 3)
    engine = Engine(graph, graph.execute(vertex, a=a, b=b, report=report), **options)
    engine.run()
    return engine.read(report[:2]).tolist(), engine


@pytest.mark.parametrize("start", [BASE, 0x50000, 0x7FF00, END - 400])
def test_a_variable_can_be_placed_exactly(graph, start):
    a = words(graph, "a", 100)
    graph.place(a, within=range(start, start + 400))
    assert addresses(graph, "Aligned", a, [1])[0][0] == start


@pytest.mark.parametrize("start", [None, BASE, 0x54000])
def test_data_lies_above_the_elements_of_the_code(graph, start):
    pinned = words(graph, "pinned", 16)
    if start:
        graph.place(pinned, within=range(start, start + 64))
    _, engine = addresses(graph, "Elements", words(graph, "a", 100), words(graph, "b", 100))
    allocations = engine.executable.memory.allocations(0)
    code_end = max(each.address + each.size for each in allocations if each.use is Use.CODE)
    data = [each.address for each in allocations if each.use is not Use.CODE and each.name != "pinned"]
    assert min(data) >> 14 > code_end >> 14


def test_kernels_may_read_past_the_last_variable(graph):
    (a, _), _ = addresses(graph, "Interleaved", words(graph, "a", 4), [1])
    assert a + 16 + 1024 <= END


def test_a_place_that_contradicts_a_field_is_refused(graph):
    graph.place(low := words(graph, "low", 4), within=range(0x60000, 0x70000))
    with pytest.raises(ipusim.GraphError, match=r"(?s)'low'.*field 'a' of Interleaved .* needs interleaved"):
        addresses(graph, "Interleaved", low, [1])


def test_tight_alignment_gives_no_more_than_is_declared(graph):
    (a, b), _ = addresses(graph, "Aligned", words(graph, "a", 8), words(graph, "b", 8), tight_alignment=True)
    assert (a % 8, b % 128) == (4, 64)


def test_temporaries_of_different_steps_share_memory(graph):
    values, sums = np.arange(4 * 100_000).reshape(4, -1) % 1000, graph.variable("sums", np.zeros(3), tile=0)
    rows = [graph.variable(f"row {tile}", values[tile], tile) for tile in (1, 2, 3)]
    steps = [graph.execute("SumRows", rows=[row], sums=sums[n : n + 1]) for n, row in enumerate(rows)]
    engine = Engine(graph, Sequence(steps))
    engine.run()
    np.testing.assert_array_equal(engine.read(sums), values[1:].sum(axis=1))
    assert_nothing_overlaps(engine)


def test_variables_of_different_scopes_share_memory(graph):
    x, main = graph.variable("x", np.arange(100_000), tile=1), Sequence()
    for _ in range(3):
        scope = Sequence()
        scratch = graph.add_variable(np.int32, x.shape, "scratch", scope=scope)
        graph.set_tile_mapping(scratch, 0)
        main.add(scope.add(Copy(x, scratch), Copy(scratch[::-1], x)))
    engine = Engine(graph, main)
    engine.run()
    np.testing.assert_array_equal(engine.read(x), np.arange(100_000)[::-1])
    with pytest.raises(ipusim.GraphError, match="only in its scope"):
        engine.read(scratch)


def test_nearly_all_of_a_tile_can_be_used(graph):
    big = words(graph, "big", 620 * 256)
    assert addresses(graph, "Aligned", big, [1])[0][0] < 0x50000


def test_a_full_tile_lists_its_largest_variables(graph):
    for name, count in [("middle", 60_000), ("small", 10), ("large", 110_000)]:
        words(graph, name, count, tile=2)
    with pytest.raises(
        ipusim.GraphError, match=r"(?s)tile 2 does not fit.*680,040.*440,000  large.*middle.*small"
    ):
        Engine(graph)


def test_a_copy_that_does_not_fit_is_named(graph):
    x, y = words(graph, "x", 100_000, tile=1), words(graph, "y", 100_000)
    with pytest.raises(ipusim.GraphError, match=r"(?s)tile 0 does not fit.*copy of x"):
        addresses(graph, "Aligned", x, y)


def test_constraints_that_cannot_be_met_name_the_field(graph):
    with pytest.raises(ipusim.GraphError, match=r"field '.' of Impossible .* region\(\*a\) != region\(\*b\)"):
        addresses(graph, "Impossible", words(graph, "x", 4), words(graph, "y", 4))


def test_a_place_that_is_too_small_names_the_variable(graph):
    graph.place(words(graph, "wide", 100), within=range(0x60000, 0x60100))
    with pytest.raises(ipusim.GraphError, match=r"(?s)'wide'.*0x60000 to 0x60100"):
        Engine(graph)
