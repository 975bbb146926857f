"""Transcendental functions against NumPy's, in double precision."""

import numpy as np

from semantics.harness import DIVIDE, INVALID, NANOO, OVERFLOW, apply, each
from semantics.oracle import all_halves, assert_same, exact, flags_of, reals, rounded

FUNCTIONS = {
    "exp": np.exp,
    "exp2": np.exp2,
    "ln": np.log,
    "log2": np.log2,
    "tanh": np.tanh,
    "sigm": lambda x: 1 / (1 + np.exp(-x)),
    "oorx": lambda x: 1 / np.sqrt(x),
}


def reference(name, x):
    """Where even a double would overflow, any number that is too large serves."""
    values = FUNCTIONS[name](exact(x))
    return np.where(np.isfinite(x), np.minimum(values, 1e300), values) if "exp" in name else values


def assert_nearly_always_the_same(actual, expected):
    signed = f"i{expected.itemsize}"
    expected = np.where(np.isnan(expected), expected.dtype.type(np.nan), expected)
    distance = abs(actual.view(signed).astype(np.int64) - expected.view(signed))
    assert distance.max() <= 1
    assert distance.mean() < 0.005


@each([f"f32{name}" for name in FUNCTIONS])
def test_of_floats(mnemonic):
    rng = np.random.default_rng(0)
    spread = [rng.uniform(-130, 130, 2000), rng.normal(1, 0.2, 2000), 10 ** rng.uniform(-38, 38, 2000)]
    x = np.concatenate([np.concatenate(spread).astype(np.float32)[:, None], reals(1, np.float32, 1)])
    result, expected = apply(mnemonic, x), reference(mnemonic[3:], x)
    assert_nearly_always_the_same(result.view(np.float32), rounded(expected, np.float32))
    poles = (np.isinf(expected) & np.isfinite(x))[:, 0]
    np.testing.assert_array_equal(result.flags, flags_of(expected, np.float32, x) | poles * DIVIDE)


@each([f"f16v2{name}" for name in FUNCTIONS if name != "oorx"])
def test_of_halves(mnemonic):
    x = all_halves(2)
    expected = np.maximum(reference(mnemonic[5:], x), -65504)
    assert_nearly_always_the_same(apply(mnemonic, x).view(np.float16), rounded(expected, np.float16))


def test_powers_of_two_are_exact():
    exponents = np.arange(-126, 128, dtype=np.float32)[:, None]
    powers = np.ldexp(np.float32(1), exponents.astype(int))
    assert_same(apply("f32exp2", exponents).view(np.float32), powers)
    assert_same(apply("f32log2", powers).view(np.float32), exponents)


def test_flags_of_half_functions():
    x = np.float16([[0, 1], [-1, 1], [1, 1]])
    assert apply("f16v2ln", x).flags.tolist() == [DIVIDE, INVALID, 0]
    assert np.isnan(apply("f16v2ln", x, control=NANOO).view(np.float16)[0, 0])
    assert apply("f16v2exp", np.float16([[11, -1000], [12, 0], [1000, 0]])).flags.tolist() == [
        0,
        OVERFLOW,
        OVERFLOW,
    ]
