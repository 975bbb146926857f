"""Heat spreads over a plate that is cut into strips, one for each tile.

A strip needs the nearest row of each neighbour. Connecting those rows to its vertex is all that the halo
exchange takes. The plate comes in through one stream, and snapshots leave through another.
"""

from pathlib import Path

import numpy as np

import ipusim
from ipusim import program

TILES, ROWS_PER_TILE, WIDTH = 64, 4, 96
SNAPSHOTS, STEPS_PER_SNAPSHOT, RATE = 3, 10, np.float32(0.2)

graph = ipusim.Graph(ipusim.Target("ipu21", tiles=TILES))
graph.add_codelets(Path(__file__).with_suffix(".cpp"))
plate = graph.add_variable(np.float32, (TILES, ROWS_PER_TILE, WIDTH), "plate")
for tile in range(TILES):
    graph.set_tile_mapping(plate[tile], tile)
spare = graph.clone(plate, "spare")
cold_edge = np.zeros(WIDTH, np.float32)


def diffuse(old, new):
    step = graph.add_compute_set(f"{old.name} to {new.name}")
    for tile in range(TILES):
        fields = {
            "above": old[tile - 1, -1] if tile > 0 else cold_edge,
            "strip": old[tile].flatten(),
            "below": old[tile + 1, 0] if tile < TILES - 1 else cold_edge,
            "next": new[tile].flatten(),
            "rate": RATE,
        }
        graph.add_vertex(step, "Diffuse", fields, tile=tile)
    return program.Execute(step)


two_steps = program.Sequence(diffuse(plate, spare), diffuse(spare, plate))
load = program.Copy(graph.add_host_to_device_fifo("start", np.float32, plate.size), plate)
snapshot = program.Copy(plate, graph.add_device_to_host_fifo("snapshots", np.float32, plate.size))
interval = program.Sequence(program.Repeat(STEPS_PER_SNAPSHOT // 2, two_steps), snapshot)
engine = ipusim.Engine(graph, program.Sequence(load, program.Repeat(SNAPSHOTS, interval)))

heat = np.random.default_rng(0).random((TILES * ROWS_PER_TILE, WIDTH), np.float32)
snapshots = np.zeros((SNAPSHOTS, *heat.shape), np.float32)
engine.connect_stream("start", heat)
engine.connect_stream("snapshots", snapshots)
run = engine.run()

# The same operations in the same order give the same bits.
for picture in snapshots:
    for _ in range(STEPS_PER_SNAPSHOT):
        edged = np.pad(heat, 1)
        around = edged[:-2, 1:-1] + edged[2:, 1:-1] + edged[1:-1, :-2] + edged[1:-1, 2:]
        heat = heat + RATE * (around - 4 * heat)
    np.testing.assert_array_equal(picture, heat)
print(f"{SNAPSHOTS * STEPS_PER_SNAPSHOT} steps on {TILES} tiles, equal to NumPy")
print(f"cycles: {run.compute_cycles:,} compute, {run.exchange_cycles:,} exchange, {run.sync_cycles:,} sync")
