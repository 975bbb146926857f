"""Training a linear model on four replicas, each with a quarter of the batch, and on one with all of it.

To share the chips among processes: mpiexec -n 2 ipusim pod python examples/data_parallel.py
"""

import numpy as np

import ipusim
from ipusim import ops, program

BATCH, FEATURES, OUTPUTS, STEPS, RATE = 64, 24, 8, 20, 0.5
rng = np.random.default_rng(0)
INPUTS = rng.standard_normal((BATCH, FEATURES)).astype(np.float32)
TARGETS = INPUTS @ rng.standard_normal((FEATURES, OUTPUTS)).astype(np.float32)


def train(replicas):
    """The weights on each replica, and the run."""
    graph = ipusim.Graph(ipusim.Target("ipu2", tiles=16, ipus=replicas), replicas=replicas)
    rows = BATCH // replicas
    shapes = {"inputs": (rows, FEATURES), "targets": (rows, OUTPUTS), "weights": (FEATURES, OUTPUTS)}
    inputs, targets, weights = (graph.add_variable(np.float32, shape, name) for name, shape in shapes.items())
    for tensor in inputs, targets, weights:
        graph.map_linearly(tensor)

    step = program.Sequence()
    errors = ops.subtract(graph, ops.matmul(graph, inputs, weights, step), targets, step)
    gradient = ops.all_reduce(graph, ops.matmul(graph, inputs.T, errors, step), step, "sum")
    change = ops.multiply(graph, gradient, RATE / BATCH, step)
    step.add(program.Copy(ops.subtract(graph, weights, change, step), weights))

    engine = ipusim.Engine(graph, program.Repeat(STEPS, step))
    for tensor, values in (inputs, INPUTS), (targets, TARGETS):
        engine.write(tensor, values.reshape(replicas, rows, -1) if replicas > 1 else values)
    engine.write(weights, 0)
    run = engine.run()
    return engine.read(weights), run


expected = np.zeros((FEATURES, OUTPUTS))
for _ in range(STEPS):
    expected -= RATE / BATCH * INPUTS.T @ (INPUTS @ expected - TARGETS)

(alone, run_alone), (shared, run_shared) = train(1), train(4)
assert (shared == shared[0]).all()
np.testing.assert_allclose(shared[0], alone, atol=1e-5)
np.testing.assert_allclose(alone, expected, atol=1e-5)
print(
    f"loss: {np.mean(TARGETS**2):.3f} at first, and {np.mean((INPUTS @ alone - TARGETS) ** 2):.3f} at the end"
)
print(f"4 replicas ({run_shared.cycles:,} cycles) match 1 with the whole batch ({run_alone.cycles:,} cycles)")
