"""Pods: two ranks beside one, the cost of a step between ranks, and an all-reduce on 64 whole chips.

    python benchmarks/pods.py [NAME...]

It needs the extra `pod`. Jobs keep to loopback, as those of the tests do. Times are by the clock.
"""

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

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from pods.launching import job

ROUNDS = 3


def replicated(replicas, tiles, count, dtype=np.float32):
    graph = ipusim.Graph(ipusim.Target(tiles=tiles, ipus=replicas), replicas=replicas)
    x = graph.add_variable(dtype, count, "x")
    graph.map_linearly(x)
    return graph, x, program.Sequence()


def timed(engine):
    start = time.perf_counter()
    return engine.run().cycles, time.perf_counter() - start


def peak_of_ranks():
    """Megabytes, of the largest process under this one's launcher."""
    if "IPUSIM_POD" not in os.environ:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    proxy = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(") ")[2].split()[1]
    ranks = Path(f"/proc/{proxy}/task/{proxy}/children").read_text().split()
    return (
        max(int(Path(f"/proc/{each}/status").read_text().split("VmHWM:")[1].split()[0]) for each in ranks)
        / 1e3
    )


def heavy():
    """Four chips with 80 KB on each tile: products, and an all-reduce of their sums."""
    graph, x, prog = replicated(4, 1472, 1472 * 20_000)
    body = program.Sequence()
    ops.fill(graph, x, 1, prog)
    square = ops.multiply(graph, x, x, body)
    prog.add(program.Repeat(10, body))
    total = ops.all_reduce(graph, ops.reduce(graph, square.reshape(1472, -1), prog, axes=1), prog)
    engine = ipusim.Engine(graph, prog, threads=1)
    runs = [timed(engine) for _ in range(2)]
    assert (engine.read(total) == 80_000).all()
    return *runs[-1], peak_of_ranks()


def crossing(steps=2001):
    graph, x, _ = replicated(2, 4, 256)
    engine = ipusim.Engine(graph, program.Repeat(steps, program.CrossReplicaCopy(x, x, {0: 1, 1: 0})))
    engine.write(x, [[1], [2]])
    cycles, seconds = timed(engine)
    assert engine.read(x)[:, 0].tolist() == [2, 1]
    return cycles, seconds / steps, 0


def reduction():
    start = time.perf_counter()
    graph, x, prog = replicated(64, 1472, 1 << 22)
    ops.all_reduce(graph, x, prog, out=x)
    engine = ipusim.Engine(graph, prog)
    built = time.perf_counter() - start
    engine.write(x, np.arange(64, dtype=np.float32)[:, None])
    cycles, seconds = timed(engine)
    peak = peak_of_ranks()
    assert (engine.read(x[::997]) == 2016).all()
    print(
        f"16 MiB on 64 chips: {cycles:,} cycles; {built:.0f} s to build, "
        f"{seconds:.0f} s to run, {peak:,.0f} MB"
    )


def sample(name, ranks, over_tcp=False):
    command = [sys.executable, __file__, "--sample", name]
    return json.loads(subprocess.check_output(job(ranks, command, over_tcp) if ranks else command))


def spread(values, form):
    return f"{np.mean(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def two_ranks():
    one, two = np.array([[sample("heavy", ranks) for ranks in (1, 2)] for _ in range(ROUNDS)]).transpose(
        1, 2, 0
    )
    assert (one[0] == two[0]).all()
    print(f"two ranks over one: {spread(one[1] / two[1], '.2f')} times as fast, from {one[1].mean():.1f} s")
    print(f"the larger has {spread(two[2] / one[2], '.0%')} of its {one[2].mean():,.0f} MB")


def step():
    for over_tcp, medium in enumerate(("shared memory", "TCP")):
        pairs = [[sample("crossing", ranks, over_tcp)[1] * 1e3 for ranks in (0, 2)] for _ in range(ROUNDS)]
        alone, apart = np.transpose(pairs)
        print(f"a step over {medium}: {spread(apart - alone, '.3f')} ms more than {alone.mean():.3f}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--sample"]:
        print(json.dumps(globals()[sys.argv[2]]()))
    else:
        for name in sys.argv[1:] or ("two_ranks", "step", "reduction"):
            globals()[name]()
