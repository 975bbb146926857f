"""Steps that native code runs by itself give what the same steps give under Python."""

import numpy as np
import pytest

import ipusim
from ipusim import ops, program
from ipusim.runtime import runner


def outcome(seed, sanitize, max_cycles=None):
    rng = np.random.default_rng(seed)
    graph = ipusim.Graph(ipusim.Target(tiles=int(rng.integers(2, 40))), reuse_memory=bool(seed % 2))
    x = graph.add_variable(np.float32, (12, 20), "x")
    count = graph.add_variable(np.int32, (), "count")
    graph.map_linearly(x, grain_size=int(rng.integers(1, 9)))
    graph.set_tile_mapping(count, 1)
    graph.set_initial_value(x, start := rng.integers(0, 9, (12, 20)))
    graph.set_initial_value(count, 0)
    graph.create_host_read("x", x)
    body, test = program.Sequence(), program.Sequence()
    total = ops.reduce(graph, x, body, "max", axes=[0])
    body.add(program.Copy(ops.subtract(graph, total, x[::-1], body), x))
    ops.add(graph, count, 1, body, out=count)
    loop = program.RepeatWhileTrue(
        test, ops.map(graph, lambda n: n < 3, [count], test), program.Repeat(2, body)
    )
    engine = ipusim.Engine(graph, program.Sequence(loop, program.Repeat(5, body)), sanitize=sanitize)
    run = engine.run(max_cycles=max_cycles)
    for _ in range(9):
        start = start.max(axis=0) - start[::-1]
    np.testing.assert_array_equal(engine.read("x"), start)
    return run


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("sanitize", [False, True])
def test_cycles_and_limits(monkeypatch, seed, sanitize):
    def both():
        run = outcome(seed, sanitize)
        with pytest.raises(ipusim.TileFault) as fault:
            outcome(seed, sanitize, max_cycles=run.cycles * 4 // 5)
        return run, str(fault.value)

    native = both()
    monkeypatch.setattr(runner, "_RUNS_BEFORE_ORDERS", -1)
    assert both() == native
