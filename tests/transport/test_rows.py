"""The rows that are planned for random copies, run on the timed fabric, against the engine's bulk copy."""

import numpy as np
import pytest
from graph.views import random_view

import ipusim
from ipusim import program
from ipusim.arch import timing
from ipusim.arch.memory import BASE, TILE_STRIDE
from ipusim.exchange.rows import encode_row
from ipusim.exchange.schedule import timelines_of
from ipusim.executable.memory_map import Use
from ipusim.executable.steps import Move
from ipusim.executable.timing import Exchange, OnTile
from ipusim.lowering.transport import movements, plans
from ipusim.lowering.transport.shipments import shipments_of

TILES = 100
SOURCE, PACKED, DESTINATION, RECEIVED = 0x60000, 0x70000, 0x90000, 0xB0000
SYNC_AND_RETURN = 1 + timing.TAKEN_BRANCH


def random_copy(rng):
    """Views of two variables. Some are broadcast to pairs of tiles, so that 64-bit items serve."""
    graph, dtype = ipusim.Graph(ipusim.Target(tiles=TILES)), rng.choice(["u1", "f2", "f2", "f4", "f4", "i8"])
    shape = rng.integers(2, 9), rng.integers(2, 9), rng.choice([3, 16, 70, 96])
    source = graph.add_variable(dtype, shape, "source")
    tiles = rng.choice(TILES // 2, 4, replace=False) * 2
    for part in np.array_split(np.arange(shape[0]), 3):
        graph.set_tile_mapping(source[part], int(rng.choice(tiles) + rng.integers(2)))
    if rng.random() < 0.35:
        view, destination = source[0], graph.add_variable(dtype, (4, *shape[1:]), "destination")
        for row, tile in zip(destination, (tiles[:2, None] + [0, 1]).ravel(), strict=True):
            graph.set_tile_mapping(row, int(tile))
        return graph, source, destination, program.Sequence(*(program.Copy(view, row) for row in destination))
    view, _ = random_view(rng, source, np.zeros(shape))
    destination = graph.add_variable(dtype, (max(view.size, 1), rng.choice([1, 1, 2])), "destination")
    for part in np.array_split(np.arange(len(destination)), 5):
        graph.set_tile_mapping(destination[part], int(rng.choice(tiles) + rng.integers(2)))
    return graph, source, destination, program.Copy(view, destination[: view.size, 0])


def copy_on_tiles(chip, copies, sources, destinations):
    columns = copies.size, copies.count, copies.source_step, copies.destination_step
    for start, end, size, count, start_step, end_step in zip(sources, destinations, *columns, strict=True):
        chip.copy(start + np.arange(count) * start_step, end + np.arange(count) * end_step, size)


def buffers(base, tile, words):
    """One after another on every tile."""
    return tile * TILE_STRIDE + base + 4 * (np.cumsum(words + words % 2) - words - words % 2)


def exchange_on(chip, target, copies):
    """The rows, and the cycles that they took."""
    rows = plans.rows_of(shipments_of(copies, TILES), target)
    shipments, firsts = rows.shipments, rows.shipments.firsts
    shipped, is_packed = shipments.copies, shipments.is_packed[firsts]
    packed = buffers(PACKED, shipped.sender[firsts], shipments.words[firsts] * is_packed)
    received = buffers(RECEIVED, shipped.receiver, shipments.words * shipments.is_unpacked)
    packing, unpacking = shipments.packing(), shipments.unpacking()

    copy_on_tiles(chip, packing, packing.source + SOURCE, packed[is_packed])
    source = np.where(is_packed, packed, shipped.source[firsts] + SOURCE & -4)
    destination = np.where(shipments.is_unpacked, received, shipped.destination + DESTINATION)
    timelines = timelines_of(*rows[1:], source % TILE_STRIDE, destination % TILE_STRIDE)
    code = {tile: np.array(encode_row(timeline), np.uint32) for tile, timeline in timelines.items()}
    for tile, row in code.items():
        chip.tile(tile).write(BASE, row)
    cycles = chip.call(dict.fromkeys(code, BASE))
    start = received[shipments.is_unpacked] + unpacking.source % TILE_STRIDE
    copy_on_tiles(chip, unpacking, start, unpacking.destination + DESTINATION)
    return code, cycles, rows.messages.is_wide.any()


def blocks_of(engine, name):
    memory = engine.executable.memory
    return [
        (tile, each)
        for tile in range(TILES)
        for each in memory.allocations(tile)
        if name in (each.name, each.use)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_rows_on_the_fabric_give_the_bytes_and_cycles_of_the_bulk_copy(seed, monkeypatch):
    rng, chip, planned = np.random.default_rng(seed), ipusim.Chip(ipusim.Target(tiles=TILES)), []
    monkeypatch.setattr(
        movements,
        "plan_moves",
        lambda moves, target: planned.extend(moves) or plans.plan_moves(moves, target),
    )
    exchanges = wide = reserved = needed = 0
    while exchanges < 50:
        graph, source, destination, copy = random_copy(rng)
        planned.clear()
        engine = ipusim.Engine(graph, copy)
        if not planned or (copies := planned[0].deliveries()).sender.tolist() == copies.receiver.tolist():
            continue
        engine.write(source, rng.integers(1, 200, source.shape))
        for name, base in ("source", SOURCE), ("destination", DESTINATION):
            for tile, block in blocks_of(engine, name):
                chip.tile(tile).write(base, engine.pod.tile(tile).read(block.address, block.size, np.uint8))
        run, local = engine.run(), copies.take(copies.sender == copies.receiver)
        code, cycles, is_wide = exchange_on(chip, graph.target, copies.take(copies.sender != copies.receiver))
        copy_on_tiles(chip, local, local.source + SOURCE, local.destination + DESTINATION)

        for tile, block in blocks_of(engine, destination.name):
            fast = engine.pod.tile(tile).read(block.address, block.size, np.uint8)
            assert np.array_equal(chip.tile(tile).read(DESTINATION, block.size, np.uint8), fast)
        (phases,) = (step.timing.phases for step in engine.executable.steps if isinstance(step, Move))
        assert [phase.tiles.tolist() for phase in phases if isinstance(phase, Exchange)] == [list(code)]
        if not isinstance(phases[0], OnTile):  # Or else the tiles reach the barrier at different times.
            assert run.sync_cycles + run.exchange_cycles - timing.ROW_CALL == cycles - SYNC_AND_RETURN
        else:
            assert run.exchange_cycles - timing.ROW_CALL == cycles - SYNC_AND_RETURN - barrier_among(code)
        exchanges, wide = exchanges + 1, wide + is_wide
        reserved += sum(block.size for _, block in blocks_of(engine, Use.EXCHANGE_CODE))
        needed += sum(row.nbytes for row in code.values())
    assert wide and 0.75 < reserved / needed < 1.25


def barrier_among(tiles):
    geometry = ipusim.arch.geometry
    return timing.BARRIER + max(geometry.barrier_lag(geometry.physical_id(tile)) for tile in tiles)
