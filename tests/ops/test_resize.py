import itertools
import math

import numpy as np
import pytest

from ipusim import ops

from .trial import FLOATS, SEEDS, Trial

TOLERANCE = {np.float16: {"rtol": 1e-3, "atol": 1e-4}, np.float32: {"rtol": 1e-5, "atol": 1e-5}}


def interpolation(inputs, scale, align_corners):
    """The matrix that resizes one axis."""
    outputs = math.floor(inputs * scale)
    if outputs == inputs:
        return np.eye(inputs)
    at = np.linspace(0, inputs - 1, outputs) if align_corners else (np.arange(outputs) + 0.5) / scale - 0.5
    return np.array([np.interp(at, np.arange(inputs), unit) for unit in np.eye(inputs)]).T


@pytest.mark.parametrize("seed", SEEDS)
def test_resize_and_its_gradient(seed):
    trial = Trial(seed)
    for dtype, corners, rank in itertools.product(FLOATS, [False, True], [0, 1, 2]):
        shape = trial.shape(rank, 3) + trial.shape(2, 14)
        scale = tuple(trial.choose([2, 3, 0.5, 1.5, 1, 1.05, trial.rng.uniform(0.2, 4)]) for _ in range(2))
        rows, columns = map(interpolation, shape[-2:], scale, [corners] * 2)
        options, label = {"scale": scale, "align_corners": corners}, f"{shape} by {scale}, {corners}"
        x = trial.values(shape, dtype)
        result = ops.upsample_bilinear(trial.graph, trial.tensor(x), trial.prog, **options)
        trial.expect(result, (rows @ x @ columns.T).astype(dtype), label, **TOLERANCE[dtype])
        grad = trial.values(result.shape, dtype)
        options["input_shape"] = trial.choose([shape, shape[-2:]])
        result = ops.upsample_bilinear_grad(trial.graph, trial.tensor(grad), trial.prog, **options)
        trial.expect(result, (rows.T @ grad @ columns).astype(dtype), label, **TOLERANCE[dtype])
    trial.check()


def test_empty_images():
    trial = Trial(tiles=2)
    for shape, resized in [((0, 2, 3, 3), (0, 2, 6, 6)), ((1, 2, 0, 3), (1, 2, 0, 6))]:
        x, grad = np.zeros(shape, np.float16), np.zeros(resized, np.float16)
        trial.expect(ops.upsample_bilinear(trial.graph, trial.tensor(x), trial.prog, scale=2), grad)
        trial.expect(ops.upsample_bilinear_grad(trial.graph, trial.tensor(grad), trial.prog, shape, 2), x)
    trial.check()
