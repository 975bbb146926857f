"""The runtime's assembly: what the launcher costs, that it starts each vertex once, and the copy routine."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import ipusim
from ipusim import program

KINDS = ("OnWorker", "OnAll", "OnSupervisor")


@pytest.fixture(scope="module")
def library():
    return ipusim.compile(*(Path(__file__).with_name(f"vertices.{suffix}") for suffix in ("cpp", "S")))


def graph_of(library, tiles=1):
    graph = ipusim.Graph(ipusim.Target("ipu21", tiles=tiles))
    graph.add_codelets(library)
    return graph


def words_on(graph, tile, count):
    words = graph.add_variable(np.uint32, (count,), "words")
    graph.set_tile_mapping(words, tile)
    graph.set_initial_value(words, np.zeros(count, np.uint32))
    return words


def test_two_clock_vertices_are_as_far_apart_as_on_the_chip(library):
    """graphcore-research/tessellate-ipu measured 45 cycles."""
    graph, steps = graph_of(library), program.Sequence()
    readings = [words_on(graph, 0, 2) for _ in range(2)]
    for words in readings:
        compute_set = graph.add_compute_set("clock")
        graph.add_vertex(compute_set, "Clock", {"words": words}, tile=0)
        steps.add(program.Execute(compute_set))
    engine = ipusim.Engine(graph, steps)
    engine.run()
    first, second = (int(engine.read(words)[0]) for words in readings)
    assert second - first == pytest.approx(45, abs=5)


def test_six_workers_start_and_end_in_the_cycles_that_the_docs_state(library):
    assert library.run("EmptyOnAll").cycles == 42


def test_any_mix_of_vertices_starts_each_once(library):
    mixes = [mix for count in (1, 2, 3, 4) for mix in itertools.combinations_with_replacement(KINDS, count)]
    mixes.append(KINDS * 9)
    graph, logs = graph_of(library, len(mixes)), []
    compute_set = graph.add_compute_set("mixed")
    for tile, mix in enumerate(mixes):
        for kind in mix:
            logs.append(words_on(graph, tile, 3))
            graph.add_vertex(compute_set, kind, {"log": logs[-1], "mark": len(logs)}, tile=tile)
    engine = ipusim.Engine(graph, program.Execute(compute_set))
    engine.run()
    assert [engine.read(log).tolist() for log in logs] == [[1, mark + 1, 0] for mark in range(len(logs))]


@pytest.mark.parametrize("share", [1, 2, 3, 5, 8, 13, 40, 300, 4000])
def test_a_multi_vertex_in_assembly_can_count_on_near_lock_step(library, share):
    words = library.run("InLockStep", {"words": np.ones(6 * share), "share": share})["words"]
    assert words.tolist() == ([share] + [0] * (share - 1)) * 6


def test_the_copy_routine_takes_any_alignment_and_length(library):
    source, before = np.random.default_rng(0).integers(0, 256, (2, 48), np.uint8)
    for start, to, count in itertools.product((0, 1, 4), (0, 3, 4), (0, 1, 7, 8, 29)):
        fields = {"from": source, "to": before, "fromOffset": start, "toOffset": to, "bytes": count}
        expected = before.copy()
        expected[to : to + count] = source[start : start + count]
        np.testing.assert_array_equal(library.run("Copy", fields)["to"], expected)
