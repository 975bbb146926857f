"""Float and half arithmetic against NumPy."""

import numpy as np
import pytest

from semantics.harness import DIVIDE, INVALID, apply, each, each_form
from semantics.oracle import assert_same, directed_halves, exact, flags_of, flushed, reals, rounded, shape_of

ROUNDED = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "absadd": lambda x, y: abs(x) + abs(y)}
COMPARISONS = {
    "cmpeq": np.equal,
    "cmpne": np.not_equal,
    "cmplt": np.less,
    "cmple": np.less_equal,
    "cmpgt": np.greater,
    "cmpge": np.greater_equal,
}
EXTREMES = {"max": np.fmax, "min": np.fmin, "absmax": lambda x, y: np.fmax(abs(x), abs(y))}


def in_every_shape(names):
    return [shape + name for name in names for shape in ("f32", "f32v2", "f16v2", "f16v4")]


def run_lanewise(form):
    """The operation's name, the result, and the two sources as the lanes see them."""
    dtype, lanes = shape_of(form.mnemonic)
    first = form.operands[1]
    x, y = reals(1, dtype, 4 * first.count // dtype().itemsize), reals(2, dtype, lanes)
    seen = x[:, [int(first.broadcast == "BU")]] if first.broadcast else x
    return form.mnemonic[3 if lanes == 1 else 5 :], apply(form, x, y), seen, y


@each_form(in_every_shape(ROUNDED))
def test_rounded_arithmetic(form):
    name, result, x, y = run_lanewise(form)
    expected = ROUNDED[name](exact(x), exact(y))
    assert_same(result.view(y.dtype), rounded(expected, y.dtype))
    np.testing.assert_array_equal(result.flags, flags_of(expected, y.dtype, x, y))


@pytest.mark.parametrize("name", ROUNDED)
@pytest.mark.parametrize("mode", range(5))
def test_half_arithmetic_is_rounded_once(name, mode):
    rng = np.random.default_rng(mode)
    x, y = (rng.normal(size=(2, 500, 4)) * 2.0 ** rng.integers(-24, 13, (2, 500, 4))).astype(np.float16)
    found = apply(f"f16v4{name}", x, y, control=mode << 16).view(np.float16)
    np.testing.assert_array_equal(found, directed_halves(ROUNDED[name](exact(x), exact(y)), mode))


@each_form(in_every_shape(COMPARISONS))
def test_comparison(form):
    name, result, x, y = run_lanewise(form)
    np.testing.assert_array_equal(result.view(f"i{y.itemsize}"), -1 * COMPARISONS[name](exact(x), exact(y)))
    unordered = (np.isnan(x) | np.isnan(y)).any(axis=1)
    np.testing.assert_array_equal(result.flags, unordered * (0 if name in ("cmpeq", "cmpne") else INVALID))


@each_form(in_every_shape(EXTREMES))
def test_extreme(form):
    name, result, x, y = run_lanewise(form)
    np.testing.assert_array_equal(result.view(y.dtype), flushed(EXTREMES[name](x, y)))


def test_minus_zero_is_less_than_zero():
    x, y = np.float32([[0.0, -0.0]]), np.float32([[-0.0, 0.0]])
    assert_same(apply("f32v2max", x, y).view(np.float32), np.float32([[0.0, 0.0]]))
    assert_same(apply("f32v2min", x, y).view(np.float32), np.float32([[-0.0, -0.0]]))


@each(in_every_shape(["clamp"]))
def test_clamp(mnemonic):
    dtype, lanes = shape_of(mnemonic)
    x, bounds = reals(1, dtype, lanes), np.sort(np.nan_to_num(reals(2, dtype, 2)))
    np.testing.assert_array_equal(
        apply(mnemonic, x, bounds).view(dtype), flushed(np.clip(x, bounds[:, :1], bounds[:, 1:]))
    )


@each("f16v2maxc f16v4maxc")
def test_lateral_maximum(mnemonic):
    x = reals(1, *shape_of(mnemonic))
    expected = np.broadcast_to(np.fmax(x[:, ::2], x[:, 1::2]), (len(x), 2))
    np.testing.assert_array_equal(apply(mnemonic, x).view(np.float16), expected)


@each("f16v2sum f16v4sum")
def test_lateral_sum(mnemonic):
    x = reals(1, *shape_of(mnemonic))
    assert_same(apply(mnemonic, x).view(np.float32), np.add(x[:, ::2], x[:, 1::2], dtype=np.float32))


@each("f32div f32oox")
def test_division(mnemonic):
    x, y = reals(1, np.float32, 1), reals(2, np.float32, 1)
    result, x = (apply(mnemonic, x, y), x) if mnemonic == "f32div" else (apply(mnemonic, y), np.ones_like(x))
    quotient = exact(x) / exact(y)
    assert_same(result.view(np.float32), rounded(quotient, np.float32))
    by_zero = (np.isinf(quotient) & np.isfinite(x))[:, 0]
    np.testing.assert_array_equal(result.flags, flags_of(quotient, np.float32, x, y) | by_zero * DIVIDE)


@each("f32sqrt")
def test_square_root(mnemonic):
    x = reals(1, np.float32, 1)
    result = apply(mnemonic, x)
    assert_same(result.view(np.float32), rounded(np.sqrt(exact(x)), np.float32))
    np.testing.assert_array_equal(result.flags, (exact(x) < 0)[:, 0] * INVALID)


@each(in_every_shape(["class"]))
def test_classification(mnemonic):
    dtype, lanes = shape_of(mnemonic)
    info = np.finfo(dtype)
    sizes = np.array([np.inf, 0, info.tiny - info.smallest_subnormal, info.tiny], dtype)
    infinity = sizes[:1].view(f"u{sizes.itemsize}")
    signed = np.column_stack([-sizes, sizes]).ravel()
    in_order = np.concatenate([(infinity + 1).view(dtype), [dtype(np.nan)], signed])
    picks = np.random.default_rng(0).integers(0, 10, (50, lanes))
    expected = np.pad(picks + 1, ((0, 0), (0, 4 - lanes)))
    np.testing.assert_array_equal(apply(mnemonic, in_order[picks]).view(np.uint8), expected)


@pytest.mark.parametrize("mnemonic", ["f32add", "f32max", "f32cmpeq", "f16v2mul", "f16v2min", "f16v2cmpne"])
def test_only_a_signalling_nan_is_invalid(mnemonic):
    x = np.uint32([[0x7F800001], [0x7FC00001]] if "32" in mnemonic else [[0x7C01], [0x7E01]])
    assert apply(mnemonic, x, np.zeros_like(x)).flags.tolist() == [INVALID, 0]
