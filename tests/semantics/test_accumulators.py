"""Accumulating instructions against NumPy."""

import numpy as np
import pytest

from semantics.harness import INVALID, OVERFLOW, covers, each, evaluate
from semantics.oracle import ROWS, assert_same, reals, rounded, shape_of

CLEAR = "setzi $a4, 8; uput $FP_CLR, $a4"
READ_SUMS = "; ".join(f"f32v2gina $a{first}:{first + 1}, $azeros, 0" for first in range(0, 8, 2))
TERMS = {"acc": np.positive, "absacc": np.abs, "sqacc": np.square}


def ordinary(seed, dtype, lanes):
    return reals(seed, dtype, lanes)[: ROWS // 2]


def registers(array, first=0):
    count = array[0].nbytes // 4
    return f"a{first}" + (f":{first + count - 1}" if count > 1 else "")


def assert_accumulates(text, inputs, terms):
    """Three times over, from cleared accumulators."""
    sums = evaluate(f"{CLEAR}; {text}; {text}; {text}; {READ_SUMS}", inputs, "a0:7").view(np.float32)
    assert_same(sums, np.pad(terms + terms + terms, ((0, 0), (0, 8 - terms.shape[1]))))


@each("f16v4acc f16v8acc f32v4acc f16v4absacc f16v8absacc f32v4absacc f16v8sqacc f32v4sqacc")
def test_accumulation(mnemonic):
    x = ordinary(0, *shape_of(mnemonic))
    assert_accumulates(f"{mnemonic} ${registers(x)}", {registers(x): x}, TERMS[mnemonic[5:]](np.float32(x)))


@each("f32mac f32v2mac f16v2cmac f16v4cmac")
def test_multiply_and_accumulate(mnemonic):
    x, y = (ordinary(seed, *shape_of(mnemonic)) for seed in (0, 1))
    products = np.float32(x) * np.float32(y)
    terms = products[:, ::2] + products[:, 1::2] if "cmac" in mnemonic else products
    inputs = {registers(x): x, registers(y, 2): y}
    assert_accumulates(f"{mnemonic} ${registers(x)}, ${registers(y, 2)}", inputs, terms)


@covers("f32v2aop")
def test_outer_product():
    x, y = (ordinary(seed, np.float32, 2) for seed in (0, 1))
    terms = np.einsum("ni,nj->nji", x, y).reshape(-1, 4)
    assert_accumulates("f32v2aop $a0:1, $a2:3, 0", {"a0:1": x, "a2:3": y}, terms)


@each("f32v2axpy f16v4mix")
def test_scaled_sums_come_out_one_instruction_late(mnemonic):
    dtype, lanes = shape_of(mnemonic)
    x, y, scales = ordinary(0, dtype, lanes), ordinary(1, dtype, lanes), ordinary(2, dtype, lanes // 2)
    text = f"uput $TAS, $a6; {mnemonic} $a4:5, $a0:1, $a2:3"
    result = evaluate(text, {"a0:1": x, "a2:3": y, "a6": scales}, "a4:5").view(dtype)
    a, b = np.float32(scales[:, :1]), np.float32(scales[:, 1:] if dtype == np.float16 else 1)
    assert_same(result[1:], rounded(a * x + b * y, dtype)[:-1])


@covers("f16v4gacc")
def test_gacc_reads_without_clearing():
    x = ordinary(0, np.float16, 4)
    result = evaluate("f16v4acc $a0:1; f16v4gacc $a4:5", {"a0:1": x}, "a4:5")
    assert_same(result.view(np.float16), np.cumsum(x, axis=0, dtype=np.float32).astype(np.float16))


@each("f32v2gina f16v2gina")
def test_gina_has_four_chains_of_four_pairs(mnemonic):
    x = ordinary(0, shape_of(mnemonic)[0], 2)
    steps = [f"{mnemonic} ${registers(x, 4)}, ${registers(x)}, {chain}" for chain in range(4)]
    result = evaluate(steps, {registers(x): x}, registers(x, 4)).view(x.dtype)
    assert_same(result, np.concatenate([np.zeros_like(x[:16]), x[:-16]]))


@covers("f16v4stacc f16v4istacc")
def test_accumulators_transpose_any_bits():
    """The schedule of PopLibs' transposes: two columns leave while the next block enters."""
    blocks = np.random.default_rng(0).integers(0, 1 << 16, (20, 4, 4), np.uint16)
    blocks[3] = 0x7F81
    steps = [f"f16v4istacc $a4:5, $a0:1, $a2:3, {phase}" for phase in (0, 1)]
    steps += [f"f16v4stacc $a4:5, {phase}" for phase in (0, 1)]
    rows = np.pad(blocks.reshape(-1, 2, 8), ((0, 0), (0, 2), (0, 0))).reshape(-1, 8)
    columns = evaluate(steps, {"a0:3": rows}, "a4:5").view(np.uint16)
    np.testing.assert_array_equal(columns[2:-2].reshape(-1, 4, 4), blocks[:-1].transpose(0, 2, 1))


def test_stacc_reads_the_running_sums_without_moving_them():
    x = ordinary(0, np.float32, 4)
    text = "f32v4acc $a0:3; f16v4stacc $a4:5, 0; f32v2gina $a6:7, $azeros, 1"
    assert_same(evaluate(text, {"a0:3": x}, "a4:7").view(np.float32), np.cumsum(x, axis=0))


@pytest.mark.parametrize(("x", "y", "flags"), [(3e38, 1, OVERFLOW), (np.inf, 0, INVALID), (np.inf, 1, 0)])
def test_accumulation_raises_flags(x, y, flags):
    inputs = {"a0:1": np.float32([[x, y]])}
    assert evaluate("f32mac $a0, $a1; f32mac $a0, $a1", inputs, "a0").flags.tolist() == [flags]
