"""Pi on all 1472 tiles: 8832 workers integrate, and tile 0 adds up their areas."""

from pathlib import Path

import numpy as np

import ipusim
from ipusim import program

INTERVALS_PER_WORKER = 500

target = ipusim.Target("ipu21", tiles=1472)
tiles, workers = target.num_tiles, target.num_worker_contexts
intervals = tiles * workers * INTERVALS_PER_WORKER

graph = ipusim.Graph(target)
graph.add_codelets(Path(__file__).with_suffix(".cpp"))
areas = graph.add_variable(np.float32, (tiles, workers), "areas")
total = graph.add_variable(np.float32, (), "total")
graph.set_tile_mapping(total, 0)

integrate = graph.add_compute_set("integrate")
for tile in range(tiles):
    graph.set_tile_mapping(areas[tile], tile)
    fields = {
        "areas": areas[tile],
        "first": tile * workers * INTERVALS_PER_WORKER,
        "intervalsPerWorker": INTERVALS_PER_WORKER,
        "width": 1 / intervals,
    }
    graph.add_vertex(integrate, "Integrate", fields, tile=tile)

# The areas lie on every tile, so the engine gathers them before this vertex runs.
add_up = graph.add_compute_set("add up")
graph.add_vertex(add_up, "Sum", {"terms": areas.flatten(), "total": total}, tile=0)

engine = ipusim.Engine(graph, program.Sequence(program.Execute(integrate), program.Execute(add_up)))
run = engine.run()

edges = np.linspace(0, 1, tiles * workers + 1)
np.testing.assert_allclose(engine.read(areas).ravel(), np.diff(4 * np.arctan(edges)), rtol=1e-5)
np.testing.assert_allclose(engine.read(total), np.pi, rtol=1e-6)
print(
    f"pi is {engine.read(total):.6f}, from {intervals:,} intervals on {tiles} tiles in {run.cycles:,} cycles"
)
