"""Conversions against NumPy, gfloat and ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest

from semantics.harness import INVALID, NANOO, OVERFLOW, apply, covers, each, evaluate
from semantics.oracle import (
    all_halves,
    assert_same,
    directed_halves,
    exact,
    flags_of,
    integers,
    reals,
    rounded,
    shape_of,
)

ROUNDINGS = [np.rint, np.ceil, np.floor, np.trunc, lambda x: np.copysign(np.floor(abs(x) + 0.5), x)]
QUARTERS = {0: ml_dtypes.float8_e5m2fnuz, 2: ml_dtypes.float8_e4m3fnuz}


@each("f16tof32 f16v2tof32")
def test_halves_to_floats(mnemonic):
    x = all_halves(2)
    assert_same(apply(mnemonic, x).view(np.float32), x[:, : shape_of(mnemonic)[1]].astype(np.float32))


@each("f32tof16 f32v2tof16 f32v4tof16")
def test_floats_to_halves(mnemonic):
    x = reals(1, *shape_of(mnemonic))
    result = apply(mnemonic, x)
    halves = result.view(np.float16)
    assert_same(halves, np.broadcast_to(rounded(exact(x), np.float16), halves.shape))
    np.testing.assert_array_equal(result.flags, flags_of(exact(x), np.float16, x))


@pytest.mark.parametrize("mode", range(5))
def test_directed_rounding_to_halves(mode):
    halves = all_halves(4)[::4]
    ties = (exact(halves) + exact(np.nextafter(halves, np.float16(0)))) / 2
    x = np.nan_to_num(np.concatenate([reals(1, np.float32, 4), ties.astype(np.float32)]))
    expected = directed_halves(exact(x), mode)
    np.testing.assert_array_equal(apply("f32v4tof16", x, control=mode << 16).view(np.float16), expected)


@pytest.mark.parametrize(
    "text",
    [
        *(f"f16v2{name} $a4, $a0, $a0" for name in ("add", "absadd", "mul")),
        "f16v4sub $a4:5, $a0:1, $a2:3",
        "f16v2exp $a4, $a0",
        "f16v2exp2 $a4, $a0",
        "f32tof16 $a4, $a1",
        "f32v2tof16 $a4, $a0:1",
        "f32v4tof16 $a4:5, $a0:3",
        "f32v4acc $a0:3; f16v4gacc $a4:5",
        "f32v4acc $a0:3; f16v2gina $a4, $azero, 0",
        "f32v4acc $a0:3; f16v4mix $a4:5, $azeros, $azeros",
        "setzi $a4, 20; uput $FP_SCL, $a4; f8v4tof16 $a4:5, $a0",
    ],
)
def test_overflow_to_nan_is_also_invalid(text):
    large = {"a0:3": np.float16([[60000] * 4 + [-60000] * 4])}
    assert evaluate(text, large, "a4").flags.tolist() == [OVERFLOW]
    result = evaluate(text, large, "a4", control=NANOO)
    assert result.flags.tolist() == [INVALID | OVERFLOW]
    assert np.isnan(result.view(np.float16)[0, 1])


@each("f32fromi32 f32fromui32")
@pytest.mark.parametrize("mode", [0, 1, 3])
def test_integers_to_floats_round_to_nearest(mnemonic, mode):
    x = integers(1).view(np.uint32 if "ui" in mnemonic else np.int32)
    assert_same(apply(mnemonic, x, control=mode << 16).view(np.float32), x.astype(np.float32))


@each("f32toi32 f32toui32")
@pytest.mark.parametrize("mode", range(5))
def test_floats_to_integers(mnemonic, mode):
    x, limits = reals(1, np.float32, 1), np.iinfo(np.uint32 if "ui" in mnemonic else np.int32)
    whole = ROUNDINGS[mode](exact(x))
    expected = np.nan_to_num(np.clip(whole, limits.min, limits.max), nan=limits.min)
    result = apply(mnemonic, x, control=mode << 16)
    np.testing.assert_array_equal(result.view(limits.dtype), expected)
    np.testing.assert_array_equal(result.flags, (expected != whole)[:, 0] * INVALID)


@covers("f32int")
@pytest.mark.parametrize("mode", range(5))
def test_integral_floats(mode):
    x = reals(1, np.float32, 1)
    assert_same(apply("f32int", x, mode).view(np.float32), ROUNDINGS[mode](exact(x)).astype(np.float32))


def configure(format_bits, scale):
    return f"setzi $a0, {format_bits}; uput $FP_NFMT, $a0; setzi $a0, {scale % 256}; uput $FP_SCL, $a0"


@each("f8v2tof16 f8v4tof16")
@pytest.mark.parametrize(("format_bits", "scale"), [(0, 0), (2, 0), (0, -9), (2, 10)])
def test_quarters_to_halves(mnemonic, format_bits, scale):
    codes = np.add.outer(np.arange(256), np.arange(4)).astype(np.uint8)
    values = codes.view(QUARTERS[format_bits]).astype(np.float64)[:, : int(mnemonic[3])] * 2.0**scale
    result = apply(mnemonic, codes, prologue=configure(format_bits, scale))
    assert_same(result.view(np.float16), rounded(values, np.float16))


@each("f16v2tof8 f16v8tof8")
@pytest.mark.parametrize(
    ("format_bits", "scale", "control"), [(0, 0, 0), (2, 0, 0), (0, 7, NANOO), (2, -5, NANOO), (2, 31, 0)]
)
def test_halves_to_quarters(mnemonic, format_bits, scale, control):
    x, dtype = all_halves(shape_of(mnemonic)[1]), QUARTERS[format_bits]
    scaled, largest = x.astype(np.float32) * np.float32(2.0**scale), float(ml_dtypes.finfo(dtype).max)
    limited = scaled if control else np.where(np.isinf(x), scaled, np.clip(scaled, -largest, largest))
    result = apply(mnemonic, x, prologue=configure(format_bits, scale), control=control)
    codes = result.view(np.uint8)
    np.testing.assert_array_equal(
        codes, np.tile(limited.astype(dtype).view(np.uint8), codes.shape[1] // x.shape[1])
    )
    overflowed = np.isfinite(x) & np.isnan(scaled.astype(dtype))
    np.testing.assert_array_equal(result.flags & OVERFLOW, overflowed.any(axis=1) * OVERFLOW)


@pytest.mark.parametrize(
    ("format_bits", "control", "value", "code"),
    [(2, 0, 0.75, 0x3C), (2, 0, 250, 0x7F), (2, NANOO, 250, 0x80), (0, 0, 0.25, 0x38)],
)
def test_the_quarters_that_popart_documents(format_bits, control, value, code):
    result = apply("f16v2tof8", np.float16([[value, 0]]), prologue=configure(format_bits, 0), control=control)
    assert result.view(np.uint8)[0, 0] == code


@covers("f8v4class")
@pytest.mark.parametrize("format_bits", QUARTERS)
def test_classes_of_quarters(format_bits):
    codes, dtype = np.arange(256, dtype=np.uint8).reshape(-1, 4), QUARTERS[format_bits]
    x, tiny = codes.view(dtype).astype(np.float32), float(ml_dtypes.finfo(dtype).tiny)
    expected = np.select([np.isnan(x), x <= -tiny, x < 0, x == 0, x < tiny], [2, 9, 7, 6, 8], 10)
    result = apply("f8v4class", codes, prologue=configure(format_bits, 0))
    np.testing.assert_array_equal(result.view(np.uint8), expected)
