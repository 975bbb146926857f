"""Building and running graphs on 1472 tiles.

    python benchmarks/graphs.py [NAME...] [--multi-tile-matmul CODELET PLANS]

Each measurement runs in a process of its own, after an unreported one that fills the cache. Every answer is
checked. Times are on the clock, with the CPU time of all threads beside them.
"""

import argparse
import json
import multiprocessing
import resource
import runpy
import sys
import time
from pathlib import Path
from typing import NamedTuple

import matmul
import numpy as np
from measure import instructions

import ipusim
from ipusim import exchange, program
from ipusim.arch import memory

TILES = 1472


class Seconds(NamedTuple):
    wall: float
    cpu: float

    def __str__(self):
        scale, unit = (1, "s") if self.wall > 0.5 else (1e3, "ms")
        return f"{self.wall * scale:.3g} {unit} ({self.cpu * scale:.3g} of CPU)"


def timed(action, repeats=1, per=1):
    """The fastest of some calls, and what the last returned."""
    samples = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        result = action()
        samples.append(Seconds((time.perf_counter() - wall) / per, (time.process_time() - cpu) / per))
    return min(samples), result


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def warm(function, *arguments):
    for _ in range(2):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            result = pool.apply(function, arguments)
    return result


def new_graph():
    graph = ipusim.Graph(ipusim.Target("ipu21", tiles=TILES))
    graph.add_codelets(Path(__file__).with_suffix(".cpp"))
    return graph


def rows_on_tiles(graph, length, name):
    tensor = graph.add_variable(np.uint32, (TILES, length), name)
    graph.map_linearly(tensor)
    return tensor


def scaling_graph(vertices, style):
    """A vertex for each 1000 elements. Returns the seconds and megabytes that building took."""

    def build():
        graph, rng = new_graph(), np.random.default_rng(0)
        step = graph.add_compute_set("scale")
        if style == "slices of one variable":
            parts, factors = list(graph.add_variable(np.float32, (vertices, 1000), "x")), [2.0] * vertices
        else:
            sizes = 1000 + rng.integers(-200, 201, vertices // 2) * np.array([[1], [-1]])
            parts = [graph.add_variable(np.float32, size, "x") for size in sizes.ravel().tolist()]
            factors = graph.add_variable(np.float32, vertices, "factors")
            graph.map_linearly(factors[::-1])
            graph.set_initial_value(factors, 2)
        for index, (part, factor) in enumerate(zip(parts, factors, strict=True)):
            graph.set_tile_mapping(part, index % TILES)
            graph.add_vertex(step, "Scale", {"x": part, "factor": factor}, tile=index % TILES)
        return ipusim.Engine(graph, program.Execute(step)), parts

    seconds, (engine, parts) = timed(build)
    megabytes = peak_megabytes()
    sample = ipusim.concat(parts[::97])
    engine.write(sample, values := np.arange(sample.size, dtype=np.float32))
    engine.run()
    np.testing.assert_array_equal(engine.read(sample), 2 * values)
    return seconds, megabytes


def building():
    for style in ("slices of one variable", "a variable each, of uneven sizes, and a remote input"):
        (few, less), (many, more) = (warm(scaling_graph, count, style) for count in (10_000, 100_000))
        yield f"100,000 vertices on 100 million elements ({style}): built in {many} and {more:.0f} MB"
        yield f"  against 10,000: {many.wall / few.wall:.1f} times the time, {more / less:.1f} the memory"


def two_threads(passes=20_000):
    graph = new_graph()
    states, step = rows_on_tiles(graph, 6, "states"), graph.add_compute_set("scramble")
    for tile in range(TILES):
        graph.add_vertex(step, "Scramble", {"states": states[tile], "passes": passes}, tile=tile)
    expected = np.arange(states.size, dtype=np.uint32).reshape(states.shape)
    graph.set_initial_value(states, expected)
    engines = [ipusim.Engine(graph, program.Execute(step), threads=threads) for threads in (1, 2)]
    (one, run), (two, same) = (timed(engine.run, repeats=4) for engine in engines)
    for _ in range(4 * passes):
        expected = (expected ^ expected >> 7) * 1664525 + 1013904223
    assert run == same and all((engine.read(states) == expected).all() for engine in engines)
    return f"a compute-heavy step: {one} on one thread, {two} on two; {one.wall / two.wall:.2f} times as fast"


def empty_step(count=500):
    graph = new_graph()
    step = graph.add_compute_set("nothing")
    for tile in range(TILES):
        graph.add_vertex(step, "Nothing", tile=tile)
    engine = ipusim.Engine(graph, [program.Repeat(count, program.Execute(step)), program.Execute(step)])
    seconds, run = timed(engine.run, repeats=3, per=count)
    assert run.cycles == count * engine.run(1).cycles > 0
    return f"a step of a Repeat with an empty vertex on every tile: {seconds}"


def tiny_vertices(each=68, count=20):
    graph = new_graph()
    counters, step = rows_on_tiles(graph, each, "counters"), graph.add_compute_set("count")
    for tile, row in enumerate(counters):
        for counter in row:
            graph.add_vertex(step, "Count", {"n": counter}, tile=tile)
    engine = ipusim.Engine(graph, program.Repeat(count, program.Execute(step)))
    seconds, _ = timed(engine.run, repeats=3, per=count)
    assert (engine.read(counters) == 3 * count).all()
    rate = counters.size / seconds.wall / 1e6
    return f"a step of {counters.size:,} tiny vertices: {seconds}, {rate:.1f} million vertices a second"


def differing_tiles(kinds=24, passes=10_000, repeats=4):
    """Tiles link their own code when the bottom of memory is taken, so different loops share addresses."""

    def measure(shared_addresses):
        graph = new_graph()
        states, step = rows_on_tiles(graph, 1, "states"), graph.add_compute_set("mix")
        if shared_addresses:
            graph.place(states, within=range(memory.BASE, memory.BASE + 8))
        for tile in range(TILES):
            fields = {"state": states[tile, 0], "passes": passes}
            graph.add_vertex(step, f"Mix<{tile % kinds}>", fields, tile=tile)
        engine = ipusim.Engine(graph, program.Execute(step), threads=1)
        seconds, _ = timed(engine.run, repeats)
        np.testing.assert_array_equal(engine.read(states).ravel(), expected)
        return seconds

    expected = np.zeros(TILES, np.uint32)
    factors = 2 * (np.arange(TILES, dtype=np.uint32) % kinds) + 3
    for _ in range(repeats * passes):
        expected = (expected ^ expected >> 7) * factors + 1
    apart, shared = measure(False), measure(True)
    return (
        f"{kinds} loops, one to a tile: {apart} at addresses of their own, {shared} at the same address; "
        f"{shared.cpu / apart.cpu:.2f} times the time"
    )


def small_vertices(width=32, repeats=3):
    """The solver in examples/, on one thread. Launches, copies and the engine's loop are all in the time."""
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "conjugate_gradient.py"))
    b = np.random.default_rng(0).standard_normal((TILES, width), np.float32)
    expected = example["numpy_solution"](b)

    def solve(level, **options):
        engine, x, _ = example["solver"](b, level, threads=1, **options)
        seconds, run = timed(engine.run)
        assert np.linalg.norm(engine.read(x) - expected) < 1e-4 * np.linalg.norm(expected)
        return seconds.cpu, run

    lines = []
    for level in (3, 0):
        count = instructions(solve(level, profile=True)[1].profile)
        rates = [count / solve(level)[0] / 1e6 for _ in range(repeats)]
        interpreted = count / solve(level, translate=False)[0] / 1e6
        lines.append(
            f"conjugate gradients at -O{level}, {width} elements a vertex: {np.mean(rates):.0f} M "
            f"instructions a second ({min(rates):.0f} to {max(rates):.0f}), "
            f"{np.mean(rates) / interpreted:.1f} times the interpreter"
        )
    return "\n".join(lines)


def all_to_all(count=4):
    """Each vertex reads a column, which has a word on every tile."""
    graph = new_graph()
    ends, body = [rows_on_tiles(graph, TILES, name) for name in "xy"], program.Sequence()
    for source, destination in (ends, ends[::-1]):
        step = graph.add_compute_set("transpose")
        for tile in range(TILES):
            graph.add_vertex(step, "Gather", {"in": source[:, tile], "out": destination[tile]}, tile=tile)
        body.add(program.Execute(step))
    built, engine = timed(lambda: ipusim.Engine(graph, program.Repeat(count, body)))
    engine.write(ends[0], values := np.arange(TILES**2).reshape(TILES, TILES))
    seconds, _ = timed(engine.run, repeats=3, per=2 * count)
    np.testing.assert_array_equal(engine.read(ends[0]), values + 6 * count)
    return f"a step in which every tile reads a word of every other: {seconds}, built in {built}"


def timed_rows(words=256, shifts=(1, 37, 500, 1001)):
    graph = new_graph()
    source = rows_on_tiles(graph, words, "source")
    destination = rows_on_tiles(graph, words * len(shifts), "destination")
    messages = [
        exchange.Message(tile, (tile + shift) % TILES, 0, 4 * words * index, words)
        for index, shift in enumerate(shifts)
        for tile in range(TILES)
    ]
    planned, plan = timed(lambda: exchange.plan(messages, relative=True))
    engine = ipusim.Engine(graph, program.Execute(plan.add_to(graph, source, destination)))
    engine.write(source, values := np.arange(source.size).reshape(source.shape))
    seconds, _ = timed(engine.run, repeats=3)
    expected = np.hstack([np.roll(values, shift, axis=0) for shift in shifts])
    np.testing.assert_array_equal(engine.read(destination), expected)
    rate = destination.size / seconds.wall / 1e6
    return (
        f"{len(messages):,} messages of {words} words on the timed fabric: {seconds}, "
        f"{rate:.0f} million words a second; planned in {planned}"
    )


def checked_product(size=1024):
    a, b = matmul.factors(size)
    engine, product = matmul.loaded(a, b, np.float16, sanitize=True)
    seconds, _ = timed(engine.run)
    np.testing.assert_array_equal(engine.read(product), a @ b)
    return f"a half product of {size} cubed under the sanitizer: {seconds} and {peak_megabytes():.0f} MB"


def multi_tile_matmul(codelet, plans):
    """`plans` is JSON. Its `matmul.chip` has the matrices `a` and `b`, and the fields of each tile."""
    case = json.loads(Path(plans).read_text())["matmul"]["chip"]
    passes = case["passes"]
    unsigned = {"plans": 9 * passes, "roles": passes, "slots": passes, "nonexecutableDummy": 1, "isOutput": 1}
    initial = {name: np.zeros((TILES, length), np.uint32) for name, length in unsigned.items()}
    initial |= {
        name: np.zeros((TILES, n), np.int32) for name, n in [("source", 4), ("received", 8), ("result", 1)]
    }
    for tile, setup in case["tiles"].items():
        for name in ("plans", "roles", "slots", "source"):
            initial[name][int(tile)] = setup[name]
        initial["isOutput"][int(tile)] = setup["is_output"]

    def build_and_run():
        graph = ipusim.Graph(ipusim.Target("ipu21", tiles=TILES))
        graph.add_codelets(codelet)
        tensors = {name: graph.add_variable(a.dtype, a.shape, name) for name, a in initial.items()}
        for name, tensor in tensors.items():
            graph.map_linearly(tensor)
            graph.set_initial_value(tensor, initial[name])
        graph.place(tensors["received"], within=range(0x50000, 0x58000))
        step = graph.add_compute_set("multiply")
        for tile in range(TILES):
            graph.add_vertex(step, "MultiTileMatMul", {name: t[tile] for name, t in tensors.items()}, tile)
        engine = ipusim.Engine(graph, program.Execute(step))
        engine.run()
        return engine.read(tensors["result"])[np.array(case["output_tiles"]), 0]

    seconds, product = timed(build_and_run)
    np.testing.assert_array_equal(product, np.array(case["a"]) @ np.array(case["b"]))
    return f"MultiTileMatMul: built and run in {seconds} and {peak_megabytes():.0f} MB"


RUNS = {
    each.__name__: each
    for each in (
        two_threads,
        empty_step,
        tiny_vertices,
        small_vertices,
        differing_tiles,
        all_to_all,
        timed_rows,
        checked_product,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join([*RUNS, "building"]))
    parser.add_argument(
        "--multi-tile-matmul", nargs=2, metavar=("CODELET", "PLANS"), help="not included here"
    )
    arguments = parser.parse_args()
    if arguments.multi_tile_matmul:
        print(warm(multi_tile_matmul, *arguments.multi_tile_matmul), flush=True)
    for name in arguments.names or [*RUNS, "building"]:
        print(*building() if name == "building" else [warm(RUNS[name])], sep="\n", flush=True)
