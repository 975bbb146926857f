from collections import Counter

import numpy as np
import pytest

import ipusim
from ipusim import program
from ipusim.debug import Debugger

FIELDS = {"in": np.arange(60) % 9 + 1, "out": np.zeros(60)}


def test_profiling_changes_neither_bits_nor_cycles_and_each_run_has_its_own(uneven_graph):
    graph, steps, y = uneven_graph
    plain, profiled = (ipusim.Engine(graph, steps, profile=each) for each in (False, True))
    first, second, reference = profiled.run(), profiled.run(), plain.run()
    assert first.cycles == first.profile.cycles == reference.cycles
    assert first.profile.recording == second.profile.recording
    assert (first.profile.exchange_cycles, first.profile.sync_cycles) == (
        reference.exchange_cycles,
        reference.sync_cycles,
    )
    np.testing.assert_array_equal(plain.read(y), profiled.read(y))


def test_the_parts_add_up(profile):
    assert {tile.compute + tile.exchange + tile.sync for tile in profile.tiles} == {profile.cycles}
    assert "(code written at run time)" not in [share.name for share in profile.functions()]
    for tile in (None, *range(4)):
        expected = sum(each.worker_cycles for each in profile.tiles if tile in (None, each.tile))
        for shares in (profile.vertices(tile), profile.functions(tile), profile.lines(tile)):
            assert sum(share.worker_cycles for share in shares) == expected > 0
    busy = sum(sum(step.busy) for step in profile.steps if step.kind == "compute set")
    assert sum(share.supervisor_cycles for share in profile.functions()) == busy


@pytest.mark.parametrize("vertex", ["Scale", "Calls", "Bytes", "Supervises"])
def test_counts_are_those_of_a_trace(library, vertex):
    profile = library.run(vertex, FIELDS, profile=True, translate="always").profile
    issues = {
        (each.worker, each.cycle): each.pc
        for each in reversed(list(Debugger(library, vertex, FIELDS, translate="always").trace()))
    }
    assert {each.instruction.address: each.runs for each in profile.instructions()} == Counter(
        issues.values()
    )


@pytest.mark.parametrize("count", [1, 2])
def test_a_supervisor_vertex_gets_its_own_cycles_and_no_later_ones(library, count):
    graph = ipusim.Graph(ipusim.Target(tiles=1))
    graph.add_codelets(library)
    first, second = graph.add_compute_set("first"), graph.add_compute_set("second")
    for step, vertex, dtype in [(first, "Supervises", np.uint32)] * count + [(second, "Scale", np.float32)]:
        graph.set_tile_mapping(out := graph.add_variable(dtype, (60,)), 0)
        graph.add_vertex(step, vertex, {"in": np.ones(60, np.float32), "out": out}, tile=0)
    steps = program.Sequence(program.Execute(first), program.Execute(second))
    profile = ipusim.Engine(graph, steps, profile=True).run().profile
    shares = {share.name: share for share in profile.vertices()}
    assert shares["Scale"].worker_cycles == profile.worker_cycles > 0
    assert 0.9 * profile.steps[0].cycles < shares["Supervises"].supervisor_cycles < profile.steps[0].cycles


def test_flop_and_stacks(library):
    assert library.run("Scale", FIELDS, profile=True).profile.flop == 2 * 60
    assert 200 <= library.run("Calls", FIELDS, profile=True).profile.stack_used["worker"] < 240


def test_more_vertices_than_the_log_holds(library):
    graph = ipusim.Graph(ipusim.Target(tiles=1))
    graph.add_codelets(library)
    x, compute = graph.add_variable(np.float32, (6,), "x"), graph.add_compute_set("again")
    graph.set_tile_mapping(x, 0)
    graph.add_vertex(compute, "Scale", {"in": np.ones(6, np.float32), "out": x}, tile=0)
    once, often = (
        ipusim.Engine(graph, program.Repeat(n, program.Execute(compute)), profile=True).run()
        for n in (1, 500)
    )
    assert often.profile.vertices()[0].worker_cycles == 500 * once.profile.vertices()[0].worker_cycles


@pytest.mark.parametrize(
    ("vertex", "kind", "line"),
    [
        ("Doubles", "software double", 33),
        ("Divides", "software division", 40),
        ("Bytes", "sub-word stores", 47),
        ("Calls", "loop without rpt", 25),
    ],
)
def test_advice_names_the_line(library, vertex, kind, line):
    advice = library.run(vertex, FIELDS, profile=True).profile.advice
    assert (kind, line) in [
        (each.kind, int(each.place.rpartition(":")[2])) for each in advice if ":" in each.place
    ]
    assert {each.kind for each in advice} & {"software double", "software division", "sub-word stores"} <= {
        kind
    }
    assert "idle workers" in [each.kind for each in advice]


def test_imbalance_names_the_tile(profile):
    (advice,) = [each for each in profile.advice if each.kind == "imbalance"]
    assert (advice.place, advice.text[:6]) == ("<i>scale</i>", "tile 2")


def test_memory_of_a_graph_that_does_not_fit():
    graph = ipusim.Graph(ipusim.Target(tiles=2))
    for name, size in (("large", 150_000), ("larger", 160_000)):
        graph.set_tile_mapping(graph.add_variable(np.float32, (size,), name), 1)
    with pytest.raises(ipusim.GraphError) as caught:
        ipusim.Engine(graph, program.Sequence(), profile=True)
    profile = caught.value.profile
    assert [(each.name, each.size) for each in profile.memory(1)] == [("larger", 640_000), ("large", 600_000)]
    assert "does not fit" in profile.summary()
