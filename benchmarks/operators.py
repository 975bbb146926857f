"""The host's CPU time and memory for graphs of operators, from an empty graph to a ready Engine.

    python benchmarks/operators.py [--against OTHER/src] [--rounds 3] [CASE...]

Each measurement has a process of its own, which first builds and runs a small version of its case to fill
the cache. The two checkouts take turns. Every answer is checked, and their bits are compared.
"""

import argparse
import functools
import hashlib
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import ipusim
from ipusim import ops, program

SOURCES = Path(__file__).resolve().parents[1] / "src"
SMALL_REPEATS = 20
FIGURES = {"build": "s", "of it operators": "s", "peak memory": "MB", "run": "s"}


class OnTiles:
    """A case calls this to build a graph, and `OnHost` to work out the answer."""

    def __init__(self, tiles, **options):
        self.graph = ipusim.Graph(ipusim.Target("ipu21", tiles=tiles), **options)
        self.prog = program.Sequence()
        self.inputs = []

    def input(self, shape, dtype):
        self.inputs.append(self.graph.add_variable(dtype, shape))
        self.graph.map_linearly(self.inputs[-1])
        return self.inputs[-1]

    def concat(self, parts, axis):
        return ipusim.concat(parts, axis)

    def total(self, x):
        return ops.reduce(self.graph, x, self.prog, axes=-1, keepdims=True)

    def __getattr__(self, name):
        return lambda *operands, **options: getattr(ops, name)(self.graph, *operands, self.prog, **options)


class OnHost:
    add = np.add
    subtract = np.subtract
    multiply = np.multiply
    matmul = np.matmul
    concat = staticmethod(np.concatenate)

    def __init__(self):
        self._rng = np.random.default_rng(0)
        self.inputs = []

    def input(self, shape, dtype):
        """Sums of products of small integers are exact."""
        self.inputs.append(self._rng.integers(-2, 3, shape, np.int8).astype(np.float32))
        return self.inputs[-1]

    def relu(self, x):
        return np.maximum(x, 0)

    def total(self, x):
        return x.sum(axis=-1, keepdims=True)

    def conv2d(self, x, w, padding):
        padded = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], axis=(2, 3))
        return np.einsum("nchwij,ocij->nohw", windows, w, optimize=True)


def product(on, size, dtype):
    return on.matmul(on.input((size, size), dtype), on.input((size, size), dtype))


def transposed_product(on, size):
    return on.matmul(on.input((size, size), np.float16).T, on.input((size, size), np.float16).T)


def convolution(on, size):
    """Eight images of 64 channels, under 64 filters of 3 by 3."""
    return on.conv2d(
        on.input((8, 64, size, size), np.float16), on.input((64, 64, 3, 3), np.float16), padding=1
    )


def encoder(on, width):
    """Two layers with the shapes of BERT on 384 tokens. ReLU stands for softmax and GELU."""

    def dense(x, outputs):
        inputs = x.shape[1]
        y = on.multiply(on.matmul(x, on.input((inputs, outputs), np.float16)), 0.5 / inputs**0.5)
        return on.add(y, on.input((outputs,), np.float16))

    def centred(x):
        return on.subtract(x, on.multiply(on.total(x), 1 / width))

    def attend(query, key, value):
        return on.matmul(on.relu(on.multiply(on.matmul(query, key.T), 2**-16)), value)

    x = on.input((384, width), np.float16)
    for _ in range(2):
        projections = [dense(x, width) for _ in range(3)]
        heads = [attend(*(each[:, at : at + 64] for each in projections)) for at in range(0, width, 64)]
        x = centred(on.add(x, dense(on.concat(heads, 1), width)))
        x = centred(on.add(x, dense(on.relu(dense(x, 4 * width)), width)))
    return x


def small_operators(on, size):
    x = on.conv2d(on.input((1, 3, size, size), np.float32), on.input((4, 3, 3, 3), np.float32), padding=1)
    x = on.matmul(on.relu(x).reshape(4, -1), on.input((size * size, 10), np.float32))
    return on.total(on.add(x, on.input((10,), np.float32)))


def chain(on, links):
    """On 100 KiB of each of 64 tiles."""
    x = y = on.input((64, 25_600), np.float32)
    for _ in range(links):
        y = on.add(y, x)
    return y


class Case:
    def __init__(self, function, size, warm_size, tiles=1472, repeats=1, tolerance=0, **options):
        self.function = function
        self.size = size
        self.warm_size = warm_size
        self.tiles = tiles
        self.repeats = repeats
        self.tolerance = tolerance  # As a fraction of the largest value.
        self.options = options  # Of the graph. A case that has any is not run against another checkout.


CASES = {
    "matmul-float16": Case(functools.partial(product, dtype=np.float16), 4096, 256),
    "matmul-float32": Case(functools.partial(product, dtype=np.float32), 4096, 256),
    "transposed": Case(transposed_product, 2048, 256),
    "conv2d": Case(convolution, 112, 8),
    "bert": Case(encoder, 1024, 64, tolerance=0.01),
    "small-1-tile": Case(small_operators, 8, 8, tiles=1, repeats=SMALL_REPEATS),
    "small-16-tiles": Case(small_operators, 8, 8, tiles=16, repeats=SMALL_REPEATS),
    "chain-250": Case(chain, 250, 2, tiles=64, reuse_memory=True),
    "chain-1000": Case(chain, 1000, 2, tiles=64, reuse_memory=True),
}


def measure(case, size):
    start = time.process_time()
    device = OnTiles(case.tiles, **case.options)
    result = case.function(device, size)
    if case.options:
        device.graph.create_host_write("x", *device.inputs)
        device.graph.create_host_read("y", result)
    described = time.process_time()
    engine = ipusim.Engine(device.graph, device.prog)
    built = time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)

    host = OnHost()
    expected = case.function(host, size).astype(result.dtype)
    for tensor, values in zip(device.inputs, host.inputs, strict=True):
        engine.write(tensor, values)
    loaded = time.process_time()
    cycles = engine.run().cycles
    ran = time.process_time()
    answer = engine.read(result)
    np.testing.assert_allclose(answer, expected, rtol=0, atol=case.tolerance * np.abs(expected).max())
    figures = dict(zip(FIGURES, (built - start, described - start, peak, ran - loaded), strict=True))
    return {**figures, "cycles": cycles, "bits": hashlib.sha256(answer.tobytes()).hexdigest()}


def measure_warm(case):
    measure(case, case.warm_size)
    samples = [measure(case, case.size) for _ in range(case.repeats)]
    return samples[0] | {figure: min(sample[figure] for sample in samples) for figure in FIGURES}


def in_a_process(name, sources):
    command = [sys.executable, __file__, "--measure", name]
    environment = {**os.environ, "PYTHONPATH": str(sources)}
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def spread(values):
    mean, least, most = (
        np.format_float_positional(value, 3, fractional=False, trim="-")
        for value in (np.mean(values), min(values), max(values))
    )
    return f"{mean} ({least} to {most})"


def report(name, against, rounds):
    checkouts = [SOURCES, against] if against and not CASES[name].options else [SOURCES]
    ours, *others = zip(
        *([in_a_process(name, each) for each in checkouts] for _ in range(rounds)), strict=True
    )
    print(f"{name}: correct, {ours[0]['cycles']:,} cycles")
    for theirs in others:
        bits = "the same" if ours[0]["bits"] == theirs[0]["bits"] else "DIFFERENT"
        print(f"  the other checkout: correct, {theirs[0]['cycles']:,} cycles, {bits} bits")
    for figure, unit in FIGURES.items():
        own = np.array([sample[figure] for sample in ours])
        line = f"  {figure}: {spread(own)} {unit}"
        for theirs in others:
            other = np.array([sample[figure] for sample in theirs])
            line += f"; the other {spread(other)} {unit}, {spread(other / own)} times as much"
        print(line, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"by default all: {', '.join(CASES)}")
    parser.add_argument("--against", type=Path, metavar="PATH", help="the src folder of another checkout")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--measure", choices=CASES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"there is no case {unknown.pop()!r}: choose from {', '.join(CASES)}")
    if arguments.against and not (arguments.against / "ipusim").is_dir():
        parser.error(f"{arguments.against} has no folder ipusim")
    if arguments.rounds < 1:
        parser.error("there must be at least one round")
    if arguments.measure:
        print(json.dumps(measure_warm(CASES[arguments.measure])))
    else:
        for name in arguments.cases or CASES:
            report(name, arguments.against, arguments.rounds)
