"""Whole programs of small vertices, and the sanitizer, against another checkout.

    python benchmarks/programs.py [--against OTHER/src] [CASE...]

The checkouts take turns, each case in a process of its own. Times are by the clock, once the code is hot.
"""

import argparse
import os
import runpy
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from measure import geometric_mean

import ipusim
from ipusim import ops, program

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"
ROUNDS = 3
rng = np.random.default_rng(0)


def solver(tiles=1472, **options):
    example = runpy.run_path(str(EXAMPLES / "conjugate_gradient.py"))
    b = rng.standard_normal((tiles, 32), np.float32)
    expected = example["numpy_solution"](b)

    def prepare():
        engine, x, _ = example["solver"](b, 3, **options)
        return engine.run, lambda: np.testing.assert_allclose(engine.read(x), expected, atol=0.01)

    return prepare


def stencil(tiles=1472, width=64, steps=100, **options):
    """Heat on a grid with a row for each tile."""
    graph = ipusim.Graph(ipusim.Target("ipu21", tiles))
    graph.add_codelets(HERE / "programs.cpp")
    grids = [graph.add_variable(np.float32, (tiles, width), name) for name in "ab"]
    sweeps = program.Sequence()
    for old, new in grids, grids[::-1]:
        graph.map_linearly(old, grain_size=width)
        compute_set = graph.add_compute_set("sweep")
        for tile in range(tiles):
            rows = {"above": old[tile - 1], "row": old[tile], "below": old[(tile + 1) % tiles]}
            graph.add_vertex(compute_set, "Sweep", rows | {"out": new[tile]}, tile=tile)
        sweeps.add(program.Execute(compute_set))
    engine = ipusim.Engine(graph, program.Repeat(steps // 2, sweeps), **options)
    start = expected = rng.random((tiles, width), np.float32)
    for _ in range(steps):
        rolled = [np.roll(expected, shift, axis) for axis in (0, 1) for shift in (1, -1)]
        expected = np.where(np.arange(width) % (width - 1), sum(rolled) / 4, expected)

    def prepare():
        engine.write(grids[0], start)
        return engine.run, lambda: np.testing.assert_allclose(engine.read(grids[0]), expected, 1e-5)

    return prepare


def network(tiles=1472, width=256, layers=4, passes=10, **options):
    graph, prog = ipusim.Graph(ipusim.Target("ipu21", tiles)), program.Sequence()
    expected = rng.standard_normal((64, width), np.float32)
    x = graph.add_constant(expected)
    graph.map_linearly(x, grain_size=8)
    for _ in range(layers):
        weights = rng.standard_normal((width, width), np.float32) / np.float32(width**0.5)
        stored = graph.add_constant(weights)
        graph.map_linearly(stored, grain_size=8)
        x = ops.relu(graph, ops.add(graph, ops.matmul(graph, x, stored, prog), 0.125, prog), prog)
        expected = np.maximum(expected @ weights + 0.125, 0)
    engine = ipusim.Engine(graph, program.Repeat(passes, prog), **options)
    return lambda: (engine.run, lambda: np.testing.assert_allclose(engine.read(x), expected, atol=1e-4))


def sanitized_kernel(name, passes):
    from peers import kernel

    expected, sums = kernel(name, passes)["sum"], []

    def run():
        sums.append(kernel(name, passes, sanitize=True)["sum"])

    return lambda: (run, lambda: np.testing.assert_equal(sums[-1], expected))


PLAIN = {"solver": solver, "stencil": stencil, "network": network}
SANITIZED = {
    "sanitized solver": lambda: solver(256, sanitize=True),
    "sanitized stencil": lambda: stencil(256, sanitize=True),
    "sanitized network": lambda: network(256, sanitize=True),
    **{
        f"sanitized {name}": lambda name=name: sanitized_kernel(name, 600)
        for name in ("hash", "histogram", "sort", "recursion", "axpy", "product")
    },
}
CASES = PLAIN | SANITIZED


def seconds_of(case):
    prepare, samples = CASES[case](), []
    for _ in range(8):
        run, check = prepare()
        start = time.perf_counter()
        run()
        samples.append(time.perf_counter() - start)
        check()
    return min(samples)


def in_a_process(case, source):
    environment = os.environ | ({"PYTHONPATH": source} if source else {})
    return float(subprocess.check_output([sys.executable, __file__, "--child", case], env=environment))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--against", metavar="SRC")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(seconds_of(*options.cases))
        return
    sources, speeds = [None, options.against] if options.against else [None], {}
    for case in options.cases:
        ours, *other = np.transpose([[in_a_process(case, each) for each in sources] for _ in range(ROUNDS)])
        line = f"{case:20} {ours.mean() * 1e3:6.0f} ms"
        if other:
            ratios = other[0] / ours
            speeds[case] = ratios.mean()
            line += f", {ratios.mean():.2f} times as fast ({ratios.min():.2f} to {ratios.max():.2f})"
        print(line, flush=True)
    for title, cases in ("plain", PLAIN), ("sanitized", SANITIZED):
        if found := [speeds[case] for case in cases if case in speeds]:
            print(f"{title}: geometric mean {geometric_mean(found):.2f}")


if __name__ == "__main__":
    main()
