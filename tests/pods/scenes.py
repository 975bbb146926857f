"""Programs with replicas. Each returns all that it can see, which must not depend on the number of ranks."""

import json
import sys
import threading
from pathlib import Path

import numpy as np

import ipusim
from ipusim import Engine, Target, ops
from ipusim.program import Call, Copy, CrossReplicaCopy, Execute, If, PrintTensor, Repeat, Sequence, Switch

REPLICAS = 4


class Graph(ipusim.Graph):
    def __init__(self, chips=1):
        super().__init__(Target(tiles=3, ipus=REPLICAS * chips), replicas=REPLICAS)
        self.add_codelets(Path(__file__).with_name("vertices.cpp"))
        self.index = self.add_replication_index_constant("index")
        self.set_tile_mapping(self.index, self.target.num_tiles - 1)

    def variable(self, name, shape, dtype=np.uint32):
        tensor = self.add_variable(dtype, shape, name)
        self.map_linearly(tensor)
        return tensor

    def execute(self, vertex, **fields):
        step = self.add_compute_set(vertex)
        self.add_vertex(step, vertex, fields, tile=1)
        return Execute(step)


def failure(engine, index=0):
    try:
        engine.run(index)
    except ipusim.Error as error:
        return [getattr(error, name, None) for name in ("kind", "replica", "chip", "tile")], str(error)
    raise AssertionError("the run ended well")


def hosts():
    """Replicas of two chips take different branches, and meet again."""
    graph, called = Graph(chips=2), []
    x, y, shared = (graph.variable(name, 12, np.float32) for name in ("x", "y", "shared"))
    drawn = graph.variable("drawn", ())
    feed, drain = (
        graph.add_host_to_device_fifo("feed", x.dtype, 12),
        graph.add_device_to_host_fifo("drain", x.dtype, 12),
    )
    common = graph.add_host_to_device_fifo("common", x.dtype, 12, broadcast=True)
    table, note = (
        graph.add_remote_buffer("table", x.dtype, 12, 2),
        graph.add_host_function("note", [graph.index]),
    )
    doubling = Sequence()
    doubling.add(Copy(ops.add(graph, x, x, doubling), x))
    cases = {1: Repeat(3, doubling), 2: Sequence(Copy(feed, x), Call(note, [graph.index])), 3: Copy(table, x)}
    prog = Sequence(Copy(feed, x), Copy(common, shared), Switch(graph.index, cases), Copy(common, shared))
    prog.add(CrossReplicaCopy(x[::-1], y, {0: 1, 1: 2, 2: 3, 3: 0}), Copy(y, drain), Copy(y, table))
    total = ops.all_reduce(graph, y, prog)
    prog.add(
        graph.execute("Say", number=graph.index), PrintTensor("first", y[0]), graph.execute("Draw", out=drawn)
    )
    engine, drained = Engine(graph, prog, profile=True, sanitize=True), np.zeros((REPLICAS, 12), np.float32)
    engine.connect_stream("feed", np.arange(REPLICAS * 24).reshape(REPLICAS, 2, 12))
    engine.connect_stream("feed", lambda: np.full(12, 0.5), replica=0)
    engine.connect_stream("common", np.arange(24))
    engine.connect_stream("drain", drained)
    engine.connect_host_function("note", lambda index: called.append(int(index[0])))
    engine.write(table, np.arange(REPLICAS)[:, None, None] * 100)
    run = engine.run()
    values = {
        name: engine.read(each).tolist()
        for name, each in {"total": total, "shared": shared, "table": table, "drawn": drawn}.items()
    }
    cycles = [[each.compute_cycles, each.exchange_cycles, each.sync_cycles] for each in run.by_replica]
    assert run.cycles == run.profile.cycles == max(map(sum, cycles))
    summaries = [each.profile.summary() for each in run.by_replica]
    return dict(
        values, drained=drained.tolist(), called=called, stdout=run.stdout, cycles=cycles, summaries=summaries
    )


def faults():
    graph = Graph(chips=2)
    x, out = graph.variable("x", 8), graph.variable("out", ())
    graph.set_initial_value(x, 1)
    strays = [
        graph.execute("Stray", replica=graph.index, table=x, out=out, isWild=each) for each in (True, False)
    ]
    first, second = Sequence(), Sequence()
    ops.all_reduce(graph, x, first, name="first")
    ops.all_gather(graph, x, second, name="second")
    stuck = Switch(graph.index, {0: first, 1: second, 2: first})
    programs = [
        *strays,
        stuck,
        graph.execute("Spin", replica=graph.index, mayFault=True),
        If(graph.index, ipusim.program.Abort("no")),
    ]
    plain, checked = Engine(graph, programs), Engine(graph, programs, sanitize=ipusim.Sanitizer(collect=True))
    seen = {
        name: failure(plain, index) for index, name in ((0, "wild"), (2, "stuck"), (3, "spin"), (4, "abort"))
    }
    return dict(seen, findings=[[each.replica, each.chip, str(each)] for each in checked.run(1).findings])


def spinning(echo=True):
    graph = Graph()
    return Engine(graph, [graph.execute("Spin", replica=graph.index, mayFault=False), Sequence()], echo=echo)


def stopping():
    engine = spinning(echo=False)
    threading.Timer(0.3, engine.stop).start()
    return failure(engine)[1], engine.run(1).cycles


def everything():
    return json.loads(json.dumps({each.__name__: each() for each in (hosts, faults, stopping)}))


if __name__ == "__main__":
    spinning().run() if sys.argv[1:] == ["spin"] else print(json.dumps(everything()))
