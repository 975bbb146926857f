"""Test inputs, and the chip's rules for results, stated with NumPy."""

import gfloat
import numpy as np
from gfloat.formats import format_info_binary16

from semantics.harness import INVALID, OVERFLOW

ROWS = 400
_EDGES = [0, 1, -1, 0.5, 1.5, 2.5, -2.5, 255, 256, -300, 65504, -65504, 2**-14, 2**-24, -(2**-20), -0.0]
_FLOAT_EDGES = [2**-126, -(2**-126), 2**-130, -(2**-149), 3e38, -3e38, 2**31, -(2**31), 2**32, 65519, 65520]


def integers(seed, lanes=1):
    rng = np.random.default_rng(seed)
    edges = np.array([0, 1, 31, 32, 0xFF, 0x8000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF], np.uint32)
    values = rng.integers(0, 1 << 32, (ROWS, lanes), np.uint32) >> rng.choice([0, 0, 9, 25], (ROWS, lanes))
    return np.where(rng.random((ROWS, lanes)) < 0.4, rng.choice(edges, (ROWS, lanes)), values).astype(
        np.uint32
    )


def reals(seed, dtype, lanes):
    """Ordinary numbers first, so that translated code sees them before it meets rare ones."""
    rng, shape = np.random.default_rng(seed), (ROWS // 2, lanes)
    edges = [*_EDGES, np.inf, -np.inf, np.nan, *(_FLOAT_EDGES if dtype == np.float32 else [])]
    ordinary = rng.normal(size=shape) * 2.0 ** rng.integers(-8, 5, shape)
    return np.concatenate([ordinary, rng.choice(edges, shape)]).astype(dtype)


def all_halves(lanes):
    """One half in every seven, and those beside the ends of each range."""
    edges = np.add.outer([0, 0x8000], [0, 1, 0x3FF, 0x400, 0x3C00, 0x7BFF, 0x7C00, 0x7E00]).ravel()
    codes = np.concatenate([np.arange(0, 1 << 16, 7)[:9344], edges])
    return codes.astype(np.uint16).view(np.float16).reshape(-1, lanes)


def shape_of(mnemonic):
    """The element type and the number of lanes that a mnemonic spells."""
    return np.float16 if mnemonic.startswith("f16") else np.float32, int(mnemonic[4]) if mnemonic[
        3
    ] == "v" else 1


def flushed(x):
    if x.dtype != np.float32:
        return x
    return np.where(abs(x) < np.finfo(np.float32).tiny, np.copysign(np.float32(0), x), x)


def exact(x):
    """The value that the chip reads, as a double."""
    return flushed(x).astype(np.float64)


def rounded(x, dtype):
    """Floats flush to zero. Halves saturate, and have a NaN for an infinity."""
    if dtype == np.float32:
        return flushed(x.astype(np.float32))
    return np.where(np.isinf(x), np.nan, np.clip(x, -65504, 65504)).astype(np.float16)


def directed_halves(x, mode):
    """Rounded to halves as a value of `$FP_CTL.RND` says."""
    name = ["TiesToEven", "TowardPositive", "TowardNegative", "TowardZero", "TiesToAway"][mode]
    return gfloat.round_ndarray(format_info_binary16, x, gfloat.RoundMode[name], sat=True)


def flags_of(result, dtype, *sources):
    """The invalid and overflow flags of each row, given the exact result."""
    from_numbers = ~np.any(np.isnan(np.broadcast_arrays(*sources)), axis=0)
    invalid = np.isnan(rounded(result, dtype)) & from_numbers
    overflow = np.isfinite(result) & np.isinf(result.astype(dtype))
    return invalid.any(axis=1) * INVALID | overflow.any(axis=1) * OVERFLOW


def assert_same(actual, expected):
    """Bit for bit, with every NaN as the chip's."""
    unsigned = f"u{expected.itemsize}"
    expected = np.where(np.isnan(expected), expected.dtype.type(np.nan), expected)
    wrong = actual.view(unsigned) != expected.view(unsigned)
    assert not wrong.any(), (
        f"at {np.argwhere(wrong)[:4].tolist()}: {actual[wrong][:4]}, not {expected[wrong][:4]}"
    )
