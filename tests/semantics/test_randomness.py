"""Random numbers against xoroshiro128aox as James Hanlon's article on the chip's generator gives it."""

import gfloat
import numpy as np
import pytest
from gfloat.formats import format_info_binary16

from semantics.harness import STOCHASTIC, apply, covers, each, evaluate
from semantics.oracle import assert_same, exact, integers, shape_of

ONES = (1 << 64) - 1
START = "setzi $a0, 1; not $a1, $azero; " + "; ".join(
    f"uput $PRNG_{name}, {source}"
    for name, source in {"0_0": "$a0", "0_1": "$azero", "1_0": "$a1", "1_1": "$a1"}.items()
)


def rotated(x, count):
    return (x << count | x >> 64 - count) & ONES


def stream(count, a=1, b=ONES):
    outputs = []
    for _ in range(count):
        outputs.append(a ^ b ^ (rotated(a & b, 1) | rotated(a & b, 2)))
        a, b = rotated(a, 55) ^ a ^ b ^ (a ^ b) << 14 & ONES, rotated(a ^ b, 36)
    return np.array(outputs, np.uint64)[:, None]


@covers("urand32 urand64")
def test_uniform_integers():
    wide = apply("urand64", rows=100, prologue=START).view(np.uint64)
    assert wide[:3, 0].tolist() == [0xFFFFFFFFFFFFFFF8, 0xFC7FFFEFFFFE7FFD, 0xFF7C406F97FFBE3E]
    np.testing.assert_array_equal(wide, stream(100))
    np.testing.assert_array_equal(apply("urand32", rows=100, prologue=START).words, stream(100) % 2**32)


def test_the_seed_register_sets_the_whole_state_and_reads_zero():
    seed = integers(0)
    reads = [f"uget $a{at}, $PRNG_{name}" for at, name in enumerate(["0_0", "0_1", "1_0", "1_1", "SEED"])]
    result = evaluate("; ".join(["uput $PRNG_SEED, $a0", *reads]), {"a0": seed}, "a0:3 a4")
    expected = [seed, ~seed, seed << 13 | ~seed >> 19, ~seed << 13 | seed >> 19, seed * 0]
    np.testing.assert_array_equal(result.words, np.hstack(expected))


@each("f32v2grand f16v2grand")
def test_gaussian(mnemonic):
    values = apply(mnemonic, rows=4000, prologue=START).view(shape_of(mnemonic)[0]).astype(float).ravel()
    fields = stream(8000) >> np.arange(0, 60, 5, dtype=np.uint64) & 31
    np.testing.assert_array_equal(values, (fields.sum(axis=1) - 186.0) / 32)
    assert (values.mean(), values.std()) == pytest.approx((0, 1), abs=0.04)


@each("f32v2rmask f16v4rmask")
def test_random_mask(mnemonic):
    dtype, lanes = shape_of(mnemonic)
    x = np.arange(1, 1 + 200 * lanes, dtype=dtype).reshape(-1, lanes)
    odds = np.resize(np.uint32([0, 0x4000, 0xC000, 0x10000, 0x1ABCD, 0xFFFE0000]), (200, 1))
    kept = (odds & 0x10000 != 0) | (stream(200).view(np.uint16)[:, :lanes] < odds % 0x10000)
    assert_same(apply(mnemonic, x, odds, prologue=START).view(dtype), np.where(kept, x, dtype(0)))


@each("f32sufromui f32v2sufromui f16v2sufromui f16v4sufromui")
def test_symmetric_uniform(mnemonic):
    dtype, lanes = shape_of(mnemonic)
    size = dtype().itemsize
    x = integers(0, lanes * size // 4).view(f"u{size}")
    values = apply(mnemonic, x).view(dtype)
    assert_same(values, ((x + 0.5) / 256.0**size - 0.5).astype(dtype))
    assert (abs(values).min(), abs(values).max()) == (0.5 / 256.0**size, 0.5)


def test_stochastic_rounding_picks_a_neighbour_without_bias():
    x = np.broadcast_to(np.float32([1.0002, -1000.4, 2**-26, 3]), (4000, 4))
    halves = exact(apply("f32v4tof16", x, prologue=START, control=STOCHASTIC).view(np.float16))
    below, above = (
        gfloat.round_ndarray(format_info_binary16, exact(x[0]), mode)
        for mode in (gfloat.RoundMode.TowardNegative, gfloat.RoundMode.TowardPositive)
    )
    assert ((halves == below) | (halves == above)).all()
    assert (abs(halves.mean(axis=0) - x[0]) <= 0.03 * (above - below)).all()
