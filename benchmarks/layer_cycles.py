"""Simulated cycles of three operators in half on 1472 tiles. Their inputs are mapped linearly."""

import numpy as np

import ipusim
from ipusim import ops, program

rng = np.random.default_rng(0)


def measure(title, add_operator, reference, *shapes, has_weights=False):
    graph, prog = ipusim.Graph(ipusim.Target("ipu2")), program.Sequence()
    tensors = [graph.add_variable(np.float16, shape) for shape in shapes[: len(shapes) - has_weights]]
    for tensor in tensors:
        graph.map_linearly(tensor, grain_size=4)
    if has_weights:
        tensors.append(ops.create_weights(graph, np.float16, shapes[-1], rows=shapes[0][0]))
    result = add_operator(graph, *tensors, prog)
    engine = ipusim.Engine(graph, prog)
    arrays = [rng.standard_normal(shape).astype(np.float16) for shape in shapes]
    for tensor, values in zip(tensors, arrays, strict=True):
        engine.write(tensor, values)
    run = engine.run()
    expected = reference(*(each.astype(np.float32) for each in arrays))
    np.testing.assert_allclose(engine.read(result), expected, atol=0.01 * np.abs(expected).max())
    print(f"{title}: {run.cycles:,} cycles, of which {run.compute_cycles:,} compute")


def softmax(x):
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


def layer_norm(x, weight, bias):
    return (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) * weight + bias


def half_matmul(graph, a, b, prog):
    return ops.matmul(graph, a, b, prog, np.float16)


ROWS, SQUARE = (4096, 768), (1024, 1024)
measure("softmax", ops.softmax, softmax, ROWS)
measure("layer_norm", ops.layer_norm, layer_norm, ROWS, ROWS[1:], ROWS[1:])
for partials, matmul in ("float", ops.matmul), ("half", half_matmul):
    measure(f"matmul, {partials} partials", matmul, np.matmul, SQUARE, SQUARE)
    measure("  with create_weights", matmul, np.matmul, SQUARE, SQUARE, has_weights=True)
