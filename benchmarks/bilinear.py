"""Graphcore's `Bilinear.cpp`: its speed beside the same file compiled for the host, and start-up.

    python benchmarks/bilinear.py PATH/Bilinear.cpp

The file is not part of ipusim.
"""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import build, instructions, seconds

import ipusim
from ipusim import program

HOST = Path(__file__).with_name("host")
VERTEX = "BilinearMultipleVertex<float>"
TILES, OUTPUTS, PASSES = 16, 24_000, 100


def speed(codelet, folder):
    rng = np.random.default_rng(0)
    inputs, w = rng.random((TILES, 4 * OUTPUTS), np.float32), rng.random(4, np.float32)
    graph = ipusim.Graph(ipusim.Target(tiles=TILES))
    graph.add_codelets(codelet)
    out, step = graph.add_variable(np.float32, (TILES, OUTPUTS), "out"), graph.add_compute_set("blend")
    graph.map_linearly(out)
    for tile in range(TILES):
        graph.add_vertex(step, VERTEX, {"inputs": inputs[tile], "w": w, "out": out[tile]}, tile=tile)
    engine = ipusim.Engine(graph, program.Repeat(PASSES, program.Execute(step)), threads=1)
    count = PASSES * instructions(ipusim.Engine(graph, program.Execute(step), profile=True).run().profile)

    flags = ["-shared", "-fPIC", "-I", HOST, "-include", codelet]
    blend = ctypes.CDLL(build(HOST / "bilinear.cpp", folder / "bilinear.so", *flags, driver="c++")).blend
    expected = np.zeros(out.shape, np.float32)
    arguments = [*(array.ctypes for array in (inputs, w, expected)), expected.size]
    ours, host = seconds(engine.run), seconds(lambda: [blend(*arguments) for _ in range(PASSES)])
    np.testing.assert_array_equal(engine.read(out), expected)
    print(f"{VERTEX}: {count / ours / 1e9:.2f} G instructions a second, {ours / host:.1f} times native")


def command(codelet, folder):
    """The seconds of one `ipusim run`, and the megabytes of its largest process."""
    words = ["run", codelet, "--vertex", VERTEX, "inputs=range:8", "w=ones:4", "out=zeros:2", "--json"]
    environment, start = os.environ | {"IPUSIM_CACHE_DIR": str(folder / "cache")}, time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "ipusim", *words], stdout=subprocess.PIPE, env=environment
    ) as run:
        assert json.load(run.stdout)["outputs"]["out"] == [6, 22]
        usage = os.wait4(run.pid, 0)[2]
    return time.perf_counter() - start, usage.ru_maxrss / 1e3


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        places = Path(sys.argv[1]).resolve(), Path(scratch)
        print("ipusim run, empty cache: {:.2f} s, {:.0f} MB".format(*command(*places)))
        print("ipusim run, warm cache: {:.2f} s, {:.0f} MB".format(*min(command(*places) for _ in range(5))))
        speed(*places)
