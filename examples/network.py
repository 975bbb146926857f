"""The forward pass of a small convolutional network, in half precision on 128 tiles.

Every layer is a call to `ipusim.ops`, and runs as machine code. The weights are random.
"""

import numpy as np

import ipusim
from ipusim import ops, program

BATCH, SIDE, CLASSES = 4, 32, 10
rng = np.random.default_rng(0)


def random_weights(*shape, inputs):
    return (rng.standard_normal(shape) * np.sqrt(2 / inputs)).astype(np.float16)


# Filters, biases and the stride of each convolution.
LAYERS = [
    (random_weights(16, 3, 3, 3, inputs=27), random_weights(16, 1, 1, inputs=100), 1),
    (random_weights(32, 16, 3, 3, inputs=144), random_weights(32, 1, 1, inputs=100), 2),
]
FEATURES = 32 * (SIDE // 8) ** 2
DENSE = random_weights(FEATURES, CLASSES, inputs=FEATURES)


def windows(x):
    """As a view with two more axes, over which a maximum is 2 x 2 pooling."""
    images, channels, rows, columns = x.shape
    return x.reshape(images, channels, rows // 2, 2, columns // 2, 2)


def on_tiles(graph, x, prog):
    def parameter(values, name):
        tensor = graph.add_constant(values, name)
        graph.map_linearly(tensor, grain_size=16)
        return tensor

    for filters, biases, stride in LAYERS:
        x = ops.conv2d(graph, x, parameter(filters, "filters"), prog, stride=stride, padding=1)
        x = ops.relu(graph, ops.add(graph, x, parameter(biases, "biases"), prog), prog)
        x = ops.reduce(graph, windows(x), prog, "max", axes=(3, 5))
    return ops.matmul(graph, x.reshape(BATCH, FEATURES), parameter(DENSE, "dense"), prog)


def with_numpy(x):
    x = x.astype(np.float64)
    for filters, biases, stride in LAYERS:
        padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
        patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(2, 3))
        x = np.einsum("nchwij,ocij->nohw", patches[:, :, ::stride, ::stride], filters)
        x = windows(np.maximum(x + biases, 0)).max(axis=(3, 5))
    return x.reshape(BATCH, FEATURES) @ DENSE


graph, forward = ipusim.Graph(ipusim.Target("ipu21", tiles=128)), program.Sequence()
images = graph.add_variable(np.float16, (BATCH, 3, SIDE, SIDE), "images")
graph.map_linearly(images, grain_size=SIDE)
scores = on_tiles(graph, images, forward)

engine = ipusim.Engine(graph, forward)
pixels = rng.standard_normal(images.shape).astype(np.float16)
engine.write(images, pixels)
run = engine.run()

np.testing.assert_allclose(engine.read(scores), with_numpy(pixels), atol=0.02)
print(f"the scores of {BATCH} images are as NumPy has them")
print(f"cycles: {run.compute_cycles:,} compute, {run.exchange_cycles:,} exchange, {run.sync_cycles:,} sync")
