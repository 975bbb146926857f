import math
import re

import numpy as np
import pytest

import ipusim
from ipusim import ops, program

from .trial import FLOATS, SEEDS, Trial

POSITIVE = "log log2 log10 log1p sqrt reciprocal"
ANY = (
    "exp exp2 expm1 tanh cbrt sin cos arctan sinh cosh arcsinh absolute negative square sign floor ceil "
    "trunc rint radians degrees isnan isinf isfinite signbit logical_not"
)
PAIRS = "divide maximum minimum fmax fmin copysign hypot arctan2 logaddexp heaviside less greater_equal equal"
INTEGER_PAIRS = (
    "add subtract multiply floor_divide remainder fmod bitwise_and bitwise_or bitwise_xor left_shift "
    "right_shift maximum less logical_xor"
)
FUSED = [
    lambda a, b: np.where(a > 0, np.tanh(a) * b, 0.5),
    lambda a, b: (a - b) ** 2 / (1 + abs(b)),
    lambda a, b: ((a > b) & (b > 0)) | ~(a < 1),
    lambda a, b: np.clip(a, -0.5, 0.5) + (b > 0),
    lambda a, b: (a * 4).astype(np.int32) % 3 + (b > a),
    lambda a, b: a.astype(np.float32) * 3 - b,
]


def expect_map(trial, function, *arrays, label=""):
    with np.errstate(all="ignore"):
        expected = function(*arrays)
    result = ops.map(trial.graph, function, [trial.tensor(each) for each in arrays], trial.prog)
    is_half = any(each.dtype == np.float16 for each in arrays)
    tolerance = 0 if expected.dtype.kind != "f" else 4e-3 if is_half else 1e-5
    trial.expect(result, expected, label, tolerance, tolerance)


@pytest.mark.parametrize("seed", SEEDS)
def test_fused_functions_broadcast(seed):
    trial = Trial(seed)
    for number, function in enumerate(FUSED):
        shape, dtype = trial.shape(trial.choose([1, 2, 3]), 14), trial.choose(FLOATS)
        other = tuple(trial.choose([1, length]) for length in shape)[trial.choose([0, 1]) :]
        expect_map(trial, function, trial.values(shape, dtype), trial.values(other, dtype), label=str(number))
    trial.check()


def one_of(names):
    """All in one codelet, which is far quicker to compile than one for each."""

    def function(choice, *operands):
        result = np.zeros_like(operands[0])
        for number, name in enumerate(names.split()):
            result = np.where(choice == number, getattr(np, name)(*operands).astype(result.dtype), result)
        return result

    return function


@pytest.mark.parametrize("dtype", FLOATS)
def test_each_ufunc_of_floats(dtype):
    trial = Trial(tiles=3)
    a, b = trial.values((2, 37), dtype)
    for names, operands in (POSITIVE, [abs(a) + dtype(0.1)]), (ANY, [a]), (PAIRS, [a, b]):
        choices = np.arange(len(names.split()), dtype=np.int32)[:, None]
        expect_map(trial, one_of(names), choices, *operands, label=names)
    trial.check()


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int8])
def test_each_ufunc_of_integers(dtype):
    trial = Trial(1, tiles=3)
    a, b = trial.values(41, dtype), trial.rng.integers(-3, 35, 41).astype(dtype)
    b[:2] = 0, dtype(1)
    expect_map(trial, one_of(INTEGER_PAIRS), np.arange(14, dtype=np.int32)[:, None], a, b)
    trial.check()


@pytest.mark.parametrize("seed", SEEDS)
def test_out_may_be_any_view_and_an_input(seed):
    trial = Trial(seed)
    values = trial.values(trial.shape(1, 20) * 2, trial.choose(FLOATS))
    x, total, out = (trial.tensor(values, changes=each) for each in (False, True, True))
    ops.map(trial.graph, lambda a: a, [x], trial.prog, out=total)
    assert ops.add(trial.graph, total, total.T, trial.prog, out=total, name="symmetric") is total
    assert ops.relu(trial.graph, total, trial.prog, out=out) is out
    trial.expect(out, np.maximum(values + values.T, 0))
    trial.check()


def test_functions_that_differ_only_in_numbers_share_a_codelet():
    trial = Trial(tiles=2)
    x = trial.tensor(values := trial.values(50, np.float32), plain=True)
    for factor in 2.0, 3.5, -1.0:
        trial.expect(ops.map(trial.graph, lambda a: a * factor, [x], trial.prog), values * factor)  # noqa: B023
    assert sum("Map_" in name for name in trial.graph.codelets.vertices) == 1
    trial.check()


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (np.cumsum, "np.cumsum"),
        (np.add.reduce, "add.reduce"),
        (lambda a: a if a > 0 else -a, "`if`"),
        (lambda a: math.exp(a), "math.exp(a)"),
        (lambda a: a.sum(), ".sum"),
        (lambda a: a[0], "indexing"),
        (lambda a: a & 1, "bitwise_and of float32"),
        (lambda a: a + np.ones(4), "pass it among the inputs"),
        (lambda a: (a, a), "one value"),
    ],
)
def test_what_cannot_be_traced_is_named_and_adds_nothing(function, named):
    graph, prog = ipusim.Graph(ipusim.Target("ipu21", 2)), program.Sequence()
    x = graph.add_variable(np.float32, 4, "x")
    with pytest.raises(ipusim.GraphError, match=re.escape(named)):
        ops.map(graph, function, [x], prog)
    assert (len(graph.variables), len(prog.programs)) == (1, 0)


@pytest.mark.parametrize("dtype", FLOATS)
def test_random_numbers_have_their_moments_and_follow_the_seed(dtype):
    graph, prog = ipusim.Graph(ipusim.Target("ipu21", 7)), program.Sequence()
    flat = ops.uniform(graph, dtype, (101, 199), prog, -1, 3)
    bell = ops.normal(graph, dtype, 20_001, prog, 5, 2)

    def draw(seed):
        engine = ipusim.Engine(graph, prog, seed=seed, sanitize=True)
        engine.run()
        return [engine.read(each).astype(float).ravel() for each in (flat, bell)]

    (a, b), same, other = draw(1), draw(1), draw(2)
    assert -1 <= a.min() < -0.99 and 2.99 < a.max() < 3
    np.testing.assert_allclose([a.mean(), a.std(), b.mean(), b.std()], [1, 4 / 12**0.5, 5, 2], atol=0.05)
    assert abs(np.corrcoef(a[:10_000], a[10_000:20_000])[0, 1]) < 0.05
    assert (a == same[0]).all() and (a != other[0]).mean() > 0.9
