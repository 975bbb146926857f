"""A half-precision product of two square matrices on 1472 tiles, beside NumPy's float32 product.

    python benchmarks/matmul.py [--size 1024] [--threads N]

A first, unreported round fills the cache. Every answer is checked.
"""

import argparse
import time

import numpy as np

import ipusim
from ipusim import ops, program
from ipusim.runtime.instrument import Instrument

TILES = 1472
PEAK = 128  # FLOP per tile per cycle, which the matrix unit reaches with float16 partials.
RUNS = 5


def fastest(action, times):
    """Seconds, on the clock and summed over threads."""
    samples = []
    for _ in range(times):
        wall, cpu = time.perf_counter(), time.process_time()
        action()
        samples.append((time.perf_counter() - wall, time.process_time() - cpu))
    return min(samples)


def factors(size):
    # Sums of small integers are exact even as halves.
    return np.random.default_rng(0).integers(-2, 3, (2, size, size)).astype(np.float32)


def loaded(a, b, partials, **options):
    """An engine that is ready to multiply, and the tensor of the product."""
    graph, prog = ipusim.Graph(ipusim.Target("ipu21", tiles=TILES)), program.Sequence()
    left, right = (graph.add_variable(np.float16, a.shape, name) for name in "ab")
    for tensor in (left, right):
        graph.map_linearly(tensor, grain_size=16)
    result = ops.matmul(graph, left, right, prog, partials=partials)
    engine = ipusim.Engine(graph, prog, **options)
    engine.write(left, a)
    engine.write(right, b)
    return engine, result


def first_run(a, b, partials, threads):
    """From nothing to the product."""
    engine, result = loaded(a, b, partials, threads=threads)
    engine.run()
    return engine, result, engine.read(result)


class Stopwatch(Instrument):
    """Notes when each action ends. It has no probe, so the code runs as it does unobserved."""

    def begin_run(self):
        self.steps, self._start = [], time.perf_counter()

    def after(self, step, cost, position):
        now = time.perf_counter()
        self.steps.append((self.executable.steps[step].name, cost, now - self._start))
        self._start = now


def steps_of(engine):
    """(name, cost, seconds) of each step of the third run of an engine that has not run yet."""
    (runner,) = engine.pod.runners
    runner.instruments.append(Stopwatch(runner.loaded))
    for _ in range(3):
        engine.run()
    return runner.instruments.pop().steps


def measure(size, partials, threads):
    a, b = factors(size)
    expected, flops = a @ b, 2 * size**3
    first_run(a, b, partials, threads)[0].run()

    start = time.perf_counter()
    engine, result, product = first_run(a, b, partials, threads)
    total = time.perf_counter() - start
    np.testing.assert_array_equal(product, expected)
    seconds, cpu = fastest(engine.run, RUNS)
    steps = steps_of(loaded(a, b, partials, threads=threads)[0])
    np.testing.assert_array_equal(engine.read(result), expected)
    peer, _ = fastest(lambda: a @ b, 4 * RUNS)

    multiply = sum(cost.compute for name, cost, _ in steps if name == "matmul/multiply")
    print(f"{size} x {size} x {size} halves on {TILES} tiles, {partials.__name__} partials: correct")
    print(f"  built, loaded, run and read in {total:.2f} s")
    print(f"  multiply step: {multiply:,} cycles, {flops / (multiply * TILES * PEAK):.1%} of peak")
    print(
        f"  one run: {seconds * 1e3:.0f} ms ({cpu * 1e3:.0f} ms of CPU), {flops / seconds / 1e9:.1f} GFLOP/s"
    )
    print(f"  NumPy, float32: {flops / peer / 1e9:.1f} GFLOP/s; ratio {peer / seconds:.3f}")
    for name, cost, taken in steps:
        print(f"  {cost.total:>10,} cycles {taken * 1e3:>8.1f} ms  {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=1024)
    parser.add_argument("--threads", type=int, help="of the simulator; OMP_NUM_THREADS sets NumPy's")
    arguments = parser.parse_args()
    for partials in (np.float16, np.float32):
        measure(arguments.size, partials, arguments.threads)
