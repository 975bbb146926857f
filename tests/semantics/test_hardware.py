"""Floating-point behaviour that was seen on real chips.

The first five tests follow `floating_point_control_bits_test.py` in graphcore/tensorflow, and the last
the C++ program of UCL-ARC/pi_examples.
"""

import functools

import numpy as np
import pytest

from semantics.harness import (
    DIVIDE,
    INVALID,
    NANOO,
    OVERFLOW,
    SEED,
    STOCHASTIC,
    apply,
    evaluate,
    fault_kind,
    outcomes,
)

TEN_THOUSAND = "setzi $a0, 0x70E2"
SQUARE = f"{TEN_THOUSAND}; f16v2mul $a4, $a0, $a0"
DIVIDE_BY_ZERO = f"{TEN_THOUSAND}; f16tof32 $a0, $a0; f32div $a0, $a0, $azero; f32tof16 $a4, $a0"
CAST_NAN = "setzi $a0, 0x7E00; f16tof32 $a0, $a0; f32toi32 $a4, $a0"


def result_of(text, dtype, control=0):
    return evaluate(text, {}, "a4", rows=1, control=control).view(dtype)[0, 0]


def test_half_overflow_saturates_or_gives_nan():
    assert result_of(SQUARE, np.float16) == 65504
    assert np.isnan(result_of(SQUARE, np.float16, NANOO))


def test_half_division_by_zero_gives_nan():
    assert np.isnan(result_of(DIVIDE_BY_ZERO, np.float16))


def test_nan_casts_to_the_least_integer():
    assert result_of(CAST_NAN, np.int32) == -2147483648


@pytest.mark.parametrize(
    ("text", "trap"), [(SQUARE, OVERFLOW), (DIVIDE_BY_ZERO, DIVIDE), (CAST_NAN, INVALID)]
)
def test_enabled_traps_fault(text, trap):
    assert fault_kind(text, control=trap) == "floating-point"


def test_stochastic_rounding_varies_a_sum():
    one, small = np.ones((1024, 4), np.float16), np.full((1024, 4), 0.001, np.float16)
    assert len(np.unique(apply("f16v4add", one, small, prologue=SEED).view(np.float16))) == 1
    assert (
        len(np.unique(apply("f16v4add", one, small, prologue=SEED, control=STOCHASTIC).view(np.float16))) > 1
    )


def test_the_pi_program_prints_the_digits_of_the_chip():
    """Each tile sums 4 / (1 + x^2) over its share of the midpoints; the host truncates as it adds them up."""
    shares, slices = 1472, 1000
    firsts = np.arange(shares, dtype=np.uint32)[:, None] * slices
    constants = np.broadcast_to(np.float32([1 / (shares * slices), 0.5, 1, 4]), (shares, 4))
    text = f"""
        zero $a4; setzi $m1, {slices - 1}
    2:  st32 $m0, $mworker_base, 0; ld32 $a5, $mworker_base, 0; f32fromui32 $a5, $a5
        f32sub $a5, $a5, $a1; f32mul $a5, $a5, $a0; f32mul $a5, $a5, $a5; f32add $a5, $a5, $a2
        f32div $a5, $a3, $a5; f32add $a4, $a4, $a5; add $m0, $m0, 1; brnzdec $m1, 2b
    """
    sums = evaluate(text, {"m0": firsts, "a0:3": constants}, "a4", engines=["always"]).view(np.float32)
    total = functools.reduce(lambda total, share: int(np.float32(total) + share), sums.ravel(), 0)
    assert f"{total / (shares * slices):.5f}" == "3.14121"


def test_flags_stay_until_cleared_and_a_launch_clears_them():
    text = f"uget $a1, $FP_STS; {SQUARE}; {CAST_NAN}; uget $a2, $FP_STS; setzi $a3, 1; uput $FP_CLR, $a3"
    twice = "setzi $m0, 0x4E000; run $m0, $mzero, 0; sync 2"
    for tile in outcomes(f"{text}; uget $a3, $FP_STS", twice):
        assert tile.context(0).a[1:4].tolist() == [0, INVALID | OVERFLOW, OVERFLOW]
