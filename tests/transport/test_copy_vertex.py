"""The real copy vertex, run on the jobs that the lowering plans: its bytes and its cycles."""

import numpy as np
import pytest

import ipusim
from ipusim import program
from ipusim.arch import copy_vertex
from ipusim.arch.copy_vertex import Routine
from ipusim.executable.memory_map import Use
from ipusim.lowering.transport.jobs import ALL_WORKERS, costs_of, jobs_of
from ipusim.lowering.transport.traffic import Copies

SOURCE, DESTINATION, SIZE = 0x90000, 0xB0000, 0x10000
ITEM_BYTES = (8, 4, 2, 1, 2, 1)  # By routine, at the source,
UNIT_BYTES = (8, 4, 4, 4, 1, 1)  # and what a step counts at the destination.


def random_copies(rng):
    """Their destinations lie side by side, and so share words. Columns of a table are interleaved."""
    rows, free = [], DESTINATION
    for _ in range(rng.integers(1, 12)):
        item = int(rng.choice([1, 2, 2, 4, 4, 8, 3, 12]))
        count, columns = int(rng.choice([1, 2, 5, 33, 150])), int(rng.choice([1, 1, 1, 2, 3]))
        grain = item & -item
        free += -free % grain
        for column in range(columns):
            source = SOURCE + 0x8000 + grain * int(rng.integers(100))
            step = item * int(rng.choice([1, 1, 1, 2, 5, 0, -1]))
            rows.append((0, 0, source, free + column * item, item, count, step, item * columns))
        free += item * count * columns
    return Copies(*np.array(rows).T)


def words_of(job):
    routine, source, destination, units, source_step, destination_step, worker = job[1:]
    steps = source_step // ITEM_BYTES[routine], destination_step // UNIT_BYTES[routine]
    if worker != ALL_WORKERS:
        return [4 * routine, source, destination, units, *steps]
    share = -(-units // 6)
    items = share * {Routine.GATHER_HALVES: 2, Routine.GATHER_BYTES: 4}.get(routine, 1)
    sharing = items * source_step, share * destination_step, units - 5 * share, 4 * routine
    return [4 * Routine.SHARED, source, destination, share, *steps, *sharing]


def table_of(jobs):
    listed = np.column_stack(jobs).tolist()
    *own, shared = (
        [word for job in listed if job[-1] == each for word in words_of(job)] for each in range(7)
    )
    if not any(own):
        return [*shared, 4 * Routine.END]
    offsets = 4 * np.cumsum([6, *(len(words) + 1 for words in own[:-1])])
    return [
        *shared,
        4 * Routine.OWN,
        *offsets,
        *(word for words in own for word in (*words, 4 * Routine.END)),
    ]


@pytest.fixture(scope="module")
def bench():
    graph = ipusim.Graph(ipusim.Target(tiles=1))
    tensors = [
        graph.add_variable(np.uint8, SIZE),
        graph.add_variable(np.uint8, SIZE),
        graph.add_variable(np.uint32, 9000),
    ]
    for tensor in tensors:
        graph.set_tile_mapping(tensor, 0)
    for tensor, address in zip(tensors, (SOURCE, DESTINATION), strict=False):
        graph.place(tensor, within=range(address, address + SIZE))
    step = graph.add_compute_set("copy")
    graph.add_vertex(step, "poplar_rt::CopyPieces", {"jobs": tensors[2]}, tile=0)
    return ipusim.Engine(graph, program.Execute(step)), *tensors


@pytest.mark.parametrize("seed", range(60))
def test_it_moves_the_bytes_in_the_cycles_that_are_charged(bench, seed):
    engine, source, destination, table = bench
    rng = np.random.default_rng(seed)
    copies, (given, expected) = random_copies(rng), rng.integers(256, size=(2, SIZE), dtype=np.uint8)
    jobs = jobs_of(copies, 1)
    words = table_of(jobs)
    engine.write(table[: len(words)], np.array(words).astype(np.uint32))
    engine.write(source, given)
    engine.write(destination, expected)
    for _, _, start, end, size, count, start_step, end_step in np.column_stack(copies).tolist():
        for piece in range(count):
            expected[end - DESTINATION + piece * end_step :][:size] = given[
                start - SOURCE + piece * start_step :
            ][:size]
    (cycles,), (size,) = costs_of(jobs, 1)
    assert engine.run().cycles == cycles
    assert np.array_equal(engine.read(destination), expected)
    assert size == 4 * len(words) + copy_vertex.LAUNCH_BYTES - 4


def test_its_code_has_the_size_that_is_reserved(bench):
    allocations = bench[0].executable.memory.allocations(0)
    assert [each.size for each in allocations if each.use is Use.CODE and "CopyPieces" in each.name] == [
        copy_vertex.CODE_BYTES
    ]
