"""How building and running scale with vertices, steps and code, beside another checkout.

    python benchmarks/large_graphs.py [NAME...] [--against OTHER/src]

Each sample is a process of its own, after one that fills the cache, and the two checkouts take turns. Times
are CPU time. Every answer is checked. A checkout without `add_vertices` adds its vertices one at a time.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import ipusim
from ipusim import program

TILES = 1472
CODELETS = Path(__file__).with_name("graphs.cpp")
PADDED = """#include <poplar/Vertex.hpp>
template <unsigned N> struct Mix : poplar::Vertex {
  poplar::InOut<unsigned> x;
  void compute() {
    asm volatile("bri 1f; .space PADDING; 1:");
    unsigned state = *x;
    for (unsigned pass = 0; pass < 20000; ++pass) state = (state ^ state >> 7) * 1664525 + N;
    *x = state;
  }
};
"""


def seconds(action, repeats=1):
    samples = []
    for _ in range(repeats):
        start = time.process_time()
        result = action()
        samples.append(time.process_time() - start)
    return min(samples), result


def add_vertices(graph, step, name, fields, tiles):
    if hasattr(graph, "add_vertices"):
        graph.add_vertices(step, name, fields, tiles=tiles)
        return
    for index, tile in enumerate(tiles.tolist()):
        own = {
            key: value[index] if isinstance(value, ipusim.Tensor) else value for key, value in fields.items()
        }
        graph.add_vertex(step, name, own, tile=tile)


def vertices(count):
    """From an empty graph to an engine."""
    library = ipusim.compile(CODELETS)

    def build():
        graph = ipusim.Graph(ipusim.Target(tiles=TILES))
        graph.add_codelets(library)
        x, y = (graph.add_variable(np.float32, (count, 4), name) for name in "xy")
        graph.map_linearly(x, grain_size=4)
        graph.map_linearly(y, grain_size=4)
        step = graph.add_compute_set("add")
        add_vertices(graph, step, "AddTo", {"in": x, "amount": 2.0, "out": y}, graph.tiles_of(y)[:, 0])
        return ipusim.Engine(graph, program.Execute(step)), x, y

    taken, (engine, x, y) = seconds(build)
    engine.write(x, 1)
    engine.run()
    assert (engine.read(y) == 3).all()
    return taken


def steps(count, reuse_memory=False):
    """Placing a chain in which every step has a vertex and a new variable on every tile, of uneven sizes."""
    graph = ipusim.Graph(ipusim.Target(tiles=TILES), **({"reuse_memory": True} if reuse_memory else {}))
    graph.add_codelets(CODELETS)
    generator, main, tiles = np.random.default_rng(0), program.Sequence(), np.arange(TILES)
    links = []
    for _ in range(count + 1):
        sizes = generator.integers(2, 12, TILES)
        variable = graph.add_variable(np.float32, sizes.sum(), "link")
        graph.set_tile_mapping(variable, np.repeat(tiles, sizes))
        links.append(variable[(np.cumsum(sizes) - sizes)[:, None] + np.arange(2)])
        if links[1:]:
            step = graph.add_compute_set("add")
            add_vertices(graph, step, "AddTo", {"in": links[-2], "amount": 1.0, "out": links[-1]}, tiles)
            main.add(program.Execute(step))
    graph.set_initial_value(links[0], 0)
    if reuse_memory:
        graph.create_host_read("last", links[-1])
    taken, engine = seconds(lambda: ipusim.Engine(graph, main))
    engine.run()
    assert (engine.read(links[-1]) == count).all()
    return taken


def copies(count):
    """The same for a chain of copies, in reused memory."""
    graph = ipusim.Graph(ipusim.Target(tiles=TILES), reuse_memory=True)
    sizes = np.random.default_rng(0).integers(2, 40, TILES)
    link = graph.add_variable(np.float32, sizes.sum(), "link")
    graph.set_tile_mapping(link, np.repeat(np.arange(TILES), sizes))
    graph.set_initial_value(link, values := np.arange(link.size))
    main = program.Sequence()
    for _ in range(count):
        main.add(program.Copy(link, link := graph.clone(link)))
    graph.create_host_read("last", link)
    taken, engine = seconds(lambda: ipusim.Engine(graph, main))
    engine.run()
    np.testing.assert_array_equal(engine.read("last"), values)
    return taken


def code(padding, each, classes=32, tiles=128):
    """A hot run in which each tile has some of the classes, chosen at random."""
    path = Path(tempfile.gettempdir()) / "ipusim-benchmark-padded.cpp"
    instances = "".join(f"template struct Mix<{number}>;\n" for number in range(classes))
    path.write_text(PADDED.replace("PADDING", str(padding)) + instances)
    graph = ipusim.Graph(ipusim.Target(tiles=tiles))
    graph.add_codelets(path)
    x, step = graph.add_variable(np.uint32, (tiles, each), "x"), graph.add_compute_set("mix")
    graph.map_linearly(x)
    generator = np.random.default_rng(0)
    chosen = np.array([generator.permutation(classes)[:each] for _ in range(tiles)], np.uint32)
    for (tile, place), number in np.ndenumerate(chosen):
        graph.add_vertex(step, f"Mix<{number}>", {"x": x[tile, place]}, tile=tile)
    engine = ipusim.Engine(graph, program.Repeat(4, program.Execute(step)), threads=1)
    engine.run()
    expected = np.zeros_like(chosen)
    for _ in range(4 * 20_000):
        expected = (expected ^ expected >> 7) * 1664525 + chosen
    np.testing.assert_array_equal(engine.read(x), expected)
    for _ in range(3):
        engine.run()
    return seconds(engine.run, repeats=5)[0]


# A name, and the calls whose times it compares. The last says whether the other checkout takes part.
CASES = {
    "bulk": ("300,000 vertices, to an engine", (vertices, 300_000), None, True),
    "million": ("a million vertices, to an engine", (vertices, 1_000_000), None, False),
    "steps": ("2,000 steps on 1472 different tiles, over 200", (steps, 2000), (steps, 200), False),
    "reuse": ("the same with reuse_memory", (steps, 2000, True), (steps, 200, True), False),
    "copies": ("the same with copies in place of vertices", (copies, 2000), (copies, 200), False),
    "code": ("320 KB of code, a class to a tile, over small code", (code, 10_000, 1), (code, 4, 1), True),
    "mixed": (
        "320 KB of code, four classes to a tile, over small code",
        (code, 10_000, 4),
        (code, 4, 4),
        True,
    ),
}


def sample(call, source):
    """Seconds and peak megabytes."""
    environment = os.environ | ({"PYTHONPATH": source} if source else {})
    command = [sys.executable, __file__, "--sample", json.dumps([call[0].__name__, *call[1:]])]
    return json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)


def spread(values, digits=".3g"):
    return f"{np.mean(values):{digits}} ({min(values):{digits}} to {max(values):{digits}})"


def report(title, call, baseline, sources, rounds):
    for source in sources:
        sample(baseline or call, source)
    samples = np.array(
        [
            [[sample(each, source) for each in (call, baseline) if each] for source in sources]
            for _ in range(rounds)
        ]
    )
    print(f"{title}:")
    for index, source in enumerate(sources):
        times, megabytes = samples[:, index, 0].T
        line = f"{spread(times)} s, {megabytes.max():.0f} MB"
        if baseline:
            line += f"; {spread(times / samples[:, index, 1, 0])} times the time"
        elif source:
            line += f"; {spread(times / samples[:, 0, 0, 0])} times the time of this one"
        print(f"  {'other' if source else 'this'} checkout: {line}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CASES))
    parser.add_argument("--against", metavar="SRC", help="the folder `src` of another checkout")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sample", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.sample:
        name, *values = json.loads(arguments.sample)
        taken = globals()[name](*values)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        sys.exit(print(json.dumps([taken, peak])))
    for name in arguments.names or CASES:
        title, call, baseline, compares = CASES[name]
        others = [arguments.against] if arguments.against and compares else []
        report(title, call, baseline, [None, *others], arguments.rounds)
