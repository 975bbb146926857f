import itertools

import numpy as np
import pytest

from ipusim import ops

from .trial import FLOATS, NUMBERS, SEEDS, Trial


@pytest.mark.parametrize("seed", SEEDS)
def test_reduce_over_any_axes(seed):
    trial = Trial(seed)
    for operation, dtype, _ in itertools.product(["sum", "max", "min"], NUMBERS, range(2)):
        rank = trial.choose(range(5))
        shape = trial.shape(rank, [1, 5000, 70, 16, 8][rank])
        make = trial.small_integers if operation == "sum" and dtype in FLOATS else trial.values
        values, keepdims = make(shape, dtype), trial.choose([False, True])
        some = tuple(axis - trial.choose([0, rank]) for axis in range(rank) if trial.rng.random() < 0.5)
        axes = trial.choose([None, some, some, some])
        result = ops.reduce(trial.graph, trial.tensor(values), trial.prog, operation, axes, keepdims)
        wide = values.astype(np.float32) if dtype is np.float16 else values
        expected = np.asarray(getattr(np, operation)(wide, axes, keepdims=keepdims)).astype(dtype)
        trial.expect(result, expected, f"{operation} of {shape} over {axes}")
    trial.check()


def test_halves_are_summed_as_floats():
    trial = Trial(tiles=1)
    ones = trial.tensor(np.ones((6000, 4), np.float16))
    trial.expect(ops.reduce(trial.graph, ones, trial.prog, axes=0), np.full(4, 6000, np.float16))
    trial.expect(ops.reduce(trial.graph, ones, trial.prog), np.array(24000, np.float16))
    trial.check()


def test_nan_is_the_maximum_and_the_minimum():
    trial = Trial(tiles=2)
    for dtype, operation in itertools.product(FLOATS, ["max", "min"]):
        values = np.where(np.eye(4, 3), np.nan, trial.values((4, 3), dtype))
        result = ops.reduce(trial.graph, trial.tensor(values), trial.prog, operation, axes=1)
        trial.expect(result, getattr(np, operation)(values, axis=1))
    trial.check()


def test_empty_reductions():
    trial = Trial(tiles=2)
    x = trial.tensor(np.zeros((3, 0), np.float16))
    trial.expect(ops.reduce(trial.graph, x, trial.prog, axes=1), np.zeros(3, np.float16))
    trial.expect(ops.reduce(trial.graph, x, trial.prog), np.zeros((), np.float16))
    trial.expect(ops.reduce(trial.graph, x, trial.prog, "max", axes=0), np.zeros(0, np.float16))
    trial.check()
