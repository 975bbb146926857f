"""The operators of a model, against NumPy in doubles."""

import math

import numpy as np
import pytest

import ipusim
from ipusim import ops, program

from .trial import FLOATS, NUMBERS, SEEDS, Trial

TOLERANCE = {np.float16: 4e-3, np.float32: 2e-5}


def expect_close(trial, tensor, values, label=""):
    dtype = tensor.dtype.type
    trial.expect(tensor, values.astype(dtype), label, TOLERANCE[dtype], TOLERANCE[dtype])


def softmax(x, axis=-1):
    powers = np.exp(x.astype(float) - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def standardised(x):
    x = x.astype(float)
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_softmax_layer_norm_and_gelu(seed):
    trial = Trial(seed)
    graph, prog = trial.graph, trial.prog
    for dtype in FLOATS:
        for shape in trial.shape(3, 9), (trial.choose([1, 3]), *trial.shape(1, 1500)):
            x, axis = trial.values(shape, dtype) * 3, int(trial.rng.integers(len(shape)))
            weight, bias = trial.values((2, shape[-1]), dtype)
            tensor = trial.tensor(x)
            expect_close(trial, ops.softmax(graph, tensor, prog, axis), softmax(x, axis))
            result = ops.layer_norm(graph, tensor, trial.tensor(weight), trial.tensor(bias), prog)
            expect_close(trial, result, standardised(x) * weight + bias)
        wide = x.astype(float)
        expect_close(
            trial, ops.gelu(graph, tensor, prog), wide * (1 + np.vectorize(math.erf)(wide / 2**0.5)) / 2
        )
        inner = (2 / math.pi) ** 0.5 * (wide + 0.044715 * wide**3)
        expect_close(trial, ops.gelu(graph, tensor, prog, "tanh"), wide * (1 + np.tanh(inner)) / 2)
    trial.check()


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_of_large_equal_and_very_negative_halves(seed):
    trial = Trial(seed)
    length = trial.choose([5, 64, 333, 3001])
    noise = trial.rng.integers(0, 4, length)
    rows = [65504 - 32 * noise, np.full(length, 60000), np.zeros(length), 32 * noise - 65504]
    rows += [np.full(length, -65504), np.where(noise > 1, 65504, -65504), np.where(noise, -65504, 1)]
    x = np.array(rows, np.float16)
    tensor = trial.tensor(x)
    trial.expect(ops.softmax(trial.graph, tensor, trial.prog), softmax(x).astype(x.dtype), "", 4e-3, 1e-6)
    expect_close(trial, ops.layer_norm(trial.graph, tensor, None, None, trial.prog), standardised(x))
    expect_close(trial, ops.gelu(trial.graph, tensor[:5], trial.prog, "tanh"), np.maximum(x[:5], 0))
    expect_close(trial, ops.reduce(trial.graph, tensor, trial.prog, "mean", 1), x.astype(float).mean(1))
    trial.expect(ops.argmax(trial.graph, tensor, trial.prog), x.argmax(1).astype(np.int32))
    masked = np.where(np.arange(length) < 2, x, -np.inf).astype(np.float16)
    expect_close(trial, ops.softmax(trial.graph, trial.tensor(masked), trial.prog), softmax(masked))
    trial.check()


@pytest.mark.parametrize("seed", SEEDS)
def test_take_argmax_and_means(seed):
    trial = Trial(seed)
    graph, prog = trial.graph, trial.prog
    for dtype in *NUMBERS, np.int8:
        table = trial.values((*trial.shape(1, 300), *trial.shape(trial.choose([0, 1, 2]), 7)), dtype)
        index_type = trial.choose([np.int32, np.uint32])
        least = -len(table) if index_type is np.int32 else 0
        indices = trial.rng.integers(least, len(table), trial.shape(trial.choose([0, 1, 2]), 9), index_type)
        trial.expect(
            ops.take(graph, trial.tensor(table), trial.tensor(indices), prog), np.asarray(table[indices])
        )
    for dtype in NUMBERS:
        x = trial.rng.integers(0, 40, (*trial.shape(2, 6), *trial.shape(1, 400))).astype(dtype)
        tensor = trial.tensor(x)
        for axis in trial.choose([0, 1]), trial.choose([-1, None]):
            trial.expect(ops.argmax(graph, tensor, prog, axis), np.asarray(x.argmax(axis), np.int32))
            if dtype in FLOATS:
                expect_close(
                    trial, ops.reduce(graph, tensor, prog, "mean", axis), np.asarray(x.mean(axis, float))
                )
    trial.check()


@pytest.mark.parametrize("seed", SEEDS)
def test_dynamic_update(seed):
    trial = Trial(seed)
    for dtype in *FLOATS, np.uint8:
        before = trial.values(trial.shape(3, 13), dtype)
        axes = trial.rng.permutation(3)[: trial.choose([1, 1, 2, 3])].tolist()
        sizes = [
            int(trial.rng.integers(1, n + 1)) if axis in axes else n for axis, n in enumerate(before.shape)
        ]
        values, offsets = trial.values(sizes, dtype), trial.rng.integers(-20, 20, len(axes), np.int32)
        x = trial.tensor(before, changes=True)
        ops.dynamic_update(trial.graph, x, trial.tensor(values), trial.tensor(offsets), trial.prog, axes)
        starts = dict(zip(axes, offsets, strict=True))
        places = [(np.arange(size) + starts.get(axis, 0)) % x.shape[axis] for axis, size in enumerate(sizes)]
        after = before.copy()
        after[np.ix_(*places)] = values
        trial.expect(x, after)
    trial.check()


@pytest.mark.parametrize("seed", SEEDS)
def test_pooling(seed):
    trial = Trial(seed)
    for dtype in FLOATS:
        x = trial.values((*trial.shape(2, 3), *trial.shape(2, 14, 3)), dtype)
        size, stride = trial.shape(2, 3), trial.shape(2, 3)
        padding = tuple(trial.choose([0, each // 2]) for each in size)
        for pool, edge, fold in (ops.max_pool2d, -np.inf, np.max), (ops.avg_pool2d, 0, np.mean):
            padded = np.pad(
                x.astype(float), [(each, each) for each in (0, 0, *padding)], constant_values=edge
            )
            windows = np.lib.stride_tricks.sliding_window_view(padded, size, (2, 3))
            expected = fold(windows[:, :, :: stride[0], :: stride[1]], (4, 5))
            expect_close(
                trial, pool(trial.graph, trial.tensor(x), trial.prog, size, stride, padding), expected
            )
    trial.check()


@pytest.mark.parametrize("seed", SEEDS)
def test_batched_and_thin_products(seed):
    trial = Trial(seed)
    for left, right in [(3,), (3,)], [(2, 1), (3,)], [(2, 2), ()], [(), (4,)], [(), ()]:
        dtype, rows = trial.choose(FLOATS), trial.choose([1, 2, 4, 7, 20])
        inner, columns = trial.choose([5, 16, 48, 132]), trial.choose([1, 9, 40])
        a = trial.small_integers((*left, rows, inner), dtype)
        b = trial.small_integers((*right, inner, columns), dtype)
        weights = ops.create_weights(trial.graph, dtype, b.shape, rows)
        trial.graph.set_initial_value(weights, b)
        for second in weights, trial.tensor(b):
            trial.expect(ops.matmul(trial.graph, trial.tensor(a), second, trial.prog), a @ b)
    trial.expect(ops.matmul(trial.graph, trial.tensor(a[0]), weights, trial.prog), a[0] @ b)
    trial.check()


@pytest.mark.parametrize(
    "call",
    [
        lambda graph, x, prog: ops.layer_norm(graph, x, x[:, 0], None, prog),
        lambda graph, x, prog: ops.softmax(graph, x, prog, out=x.T),
        lambda graph, x, prog: ops.softmax(graph, x, prog, axis=2),
        lambda graph, x, prog: ops.take(graph, x, x, prog),
        lambda graph, x, prog: ops.max_pool2d(graph, x, prog, 4),
        lambda graph, x, prog: ops.matmul(graph, x.reshape(3, 1, 5), x.reshape(1, 5, 3)[[0, 0]], prog),
        lambda graph, x, prog: ops.dynamic_update(graph, x, x.T, x[0, :1].reinterpret(np.int32), prog),
    ],
)
def test_a_refusal_gives_the_shapes_and_adds_nothing(call):
    graph, prog = ipusim.Graph(ipusim.Target("ipu21", 2)), program.Sequence()
    x = graph.add_variable(np.float32, (3, 5), "x")
    graph.map_linearly(x)
    with pytest.raises(ipusim.GraphError, match=r"\(3, (1, )?5\)"):
        call(graph, x, prog)
    assert (len(graph.variables), len(prog.programs)) == (1, 0)
