"""C++ host programs: building the SDK, views, a large graph beside the same from Python, and streams.

Times are by the clock, since a host and its child share the work. Every answer is checked.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import ipusim

HERE = Path(__file__).parent
CODELETS = HERE / "graphs.cpp"
VERTICES = 100_000
SAMPLES = 5


def vertices_from_python(in_bulk):
    graph = ipusim.Graph(ipusim.Target(), reuse_memory=True)
    graph.add_codelets(CODELETS)
    x, y = (graph.add_variable(np.float32, (VERTICES, 4), name) for name in "xy")
    step, tiles = graph.add_compute_set("add"), np.arange(VERTICES) * graph.target.num_tiles // VERTICES
    if in_bulk:
        graph.map_linearly(x, grain_size=4)
        graph.map_linearly(y, grain_size=4)
        graph.add_vertices(step, "AddTo", {"in": x, "amount": 2.0, "out": y}, graph.tiles_of(y)[:, 0])
    else:
        for row, tile in enumerate(tiles.tolist()):
            graph.set_tile_mapping(x[row], tile)
            graph.set_tile_mapping(y[row], tile)
            graph.add_vertex(step, "AddTo", {"in": x[row], "amount": 2.0, "out": y[row]}, tile=tile)
    graph.set_initial_value(x, 1)
    graph.create_host_read("y", y)
    engine = ipusim.Engine(graph, ipusim.program.Execute(step))
    print("ready", flush=True)
    engine.run()
    assert (engine.read("y") == 3).all()


def seconds_until_ready(command):
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        elapsed = time.perf_counter() - start
    assert process.returncode == 0
    return elapsed


def spread(samples, digits=2):
    return f"{np.mean(samples):,.{digits}f} ({min(samples):,.{digits}f} to {max(samples):,.{digits}f})"


def main(folder):
    sdk, host = folder / "sdk", folder / "hosts"
    start, empty_cache = time.perf_counter(), os.environ | {"IPUSIM_CACHE_DIR": str(folder / "cache")}
    subprocess.run(
        [sys.executable, "-m", "ipusim", "sdk", sdk], env=empty_cache, check=True, capture_output=True
    )
    print(f"ipusim sdk, with an empty cache: {time.perf_counter() - start:.0f} s")
    flags = ["-std=c++17", "-O2", f"-I{sdk}/include", f"-L{sdk}/lib", f"-Wl,-rpath,{sdk}/lib", "-lpoplar"]
    subprocess.run([os.environ.get("CXX", "g++"), HERE / "hosts.cpp", "-o", host, *flags], check=True)

    def samples(*words):
        return [json.loads(subprocess.check_output([host, *words])) for _ in range(SAMPLES)]

    views = samples("views")
    for name in views[0]:
        print(f"{name}: {spread([1e9 * each[name] for each in views], 0)} ns")

    commands = {
        "C++": [host, "vertices", CODELETS, str(VERTICES)],
        "Python, the same calls": [sys.executable, __file__, "each"],
        "Python, add_vertices": [sys.executable, __file__, "bulk"],
    }
    times = np.array([list(map(seconds_until_ready, commands.values())) for _ in range(SAMPLES + 1)])[1:]
    for name, own in zip(commands, times.T, strict=True):
        print(f"{VERTICES:,} vertices from {name}: {spread(own)} s; C++ / this: {spread(times[:, 0] / own)}")

    for size in 1 << 8, 1 << 16, 1 << 20, 1 << 26:
        seconds = np.array(samples("streams", str(size)))
        print(f"{size:,} bytes: {spread(size / seconds / 1e6, 0)} MB/s, {spread(seconds * 1e6, 0)} µs each")


if sys.argv[1:]:
    vertices_from_python(sys.argv[1] == "bulk")
else:
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
