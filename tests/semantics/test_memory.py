"""Loads and stores against NumPy's views of the same bytes."""

import numpy as np
import pytest

from semantics.harness import DATA, covers, each, each_form, evaluate, fault_kind, outcomes

WIDE, OTHER, THIRD = 0x80000, 0x88000, 0xD0000  # Three interleaved elements.
BYTES = np.random.default_rng(0).integers(0, 256, 0x4000, np.uint8)
MEMORY = {WIDE: BYTES, OTHER: BYTES[::-1].copy(), DATA: BYTES}
ROWS = 24
LOADS = {
    "ld32": "u4",
    "ld64": "2u4",
    "ld128": "4u4",
    "ldz8": "u1",
    "lds8": "i1",
    "ldz16": "u2",
    "lds16": "i2",
    "ldb8": "u1",
    "ldb16": "u2",
}
REPEATED = {"ldb8": 0x01010101, "ldb16": 0x00010001}
STRIDES = [1, -512, 511, -3]  # What each selector steps by, given STRIDE_WORD.
STRIDE_WORD = 3 << 30 | (-3 % 1024) << 20 | 511 << 10 | 512


def column(values):
    return np.broadcast_to(np.asarray(values, np.int64).astype(np.uint32).reshape(-1, 1), (ROWS, 1))


def picks(seed, low, high, step=1):
    return np.random.default_rng(seed).integers(low, high, ROWS) * step


def loaded(load, addresses, base=WIDE):
    items = MEMORY[base].view(np.dtype(LOADS[load]).base).reshape(-1, *np.dtype(LOADS[load]).shape or [1])
    values = items[(addresses - base) // items[0].nbytes].astype(np.int64)
    return (values * REPEATED.get(load, 1)).astype(np.uint32)


def destination(operand):
    return f"{operand.file}4" + (f":{3 + operand.count}" if operand.count > 1 else "")


@each_form([name + suffix for name in LOADS for suffix in ("", "step")])
def test_load(form):
    name, steps = form.mnemonic.removesuffix("step"), form.mnemonic.endswith("step")
    size, immediate = np.dtype(LOADS[name]).itemsize, -100 if steps else 300
    delta, offset = picks(0, 50, 500, size), picks(1, -50, 50) if form.operands[3].file else immediate
    word = form.encode([4, 0, 1, 2 if form.operands[3].file else immediate])
    inputs = {"m0": column(WIDE), "m1": column(delta), "m2": column(offset)}
    result = evaluate(f".long {word}", inputs, f"m1 {destination(form.operands[0])}", memory=MEMORY)
    moved = delta + offset * size
    expected = [column(moved if steps else delta), loaded(name, WIDE + (delta if steps else moved))]
    np.testing.assert_array_equal(result.words, np.hstack(expected))


@each_form("st32 st64 st32step st64step stm32 stm32step")
def test_store(form):
    source, steps = form.operands[0], form.mnemonic.endswith("step")
    size, offset = 4 * source.count, -77 if steps or form.operands[-1].file else 0x123
    has_base = len(form.operands) == 4
    start = 0x400 if has_base else DATA + 0x400
    word = form.encode([4, *[0] * has_base, 1, 2 if form.operands[-1].file else offset])
    fill = "ldconst $m4, 0x11223344; ldconst $a4, 0x11223344; ldconst $a5, 0x7F800001"
    text = f"{fill}; setzi $m0, {DATA}; setzi $m1, {start}; add $m2, $mzero, {offset}; .long {word}"
    expected = np.zeros(0x400, np.uint32)
    first = 0x100 + (0 if steps else offset * source.count)
    expected[first : first + source.count] = [0x11223344, 0x7F800001][: source.count]
    for tile in outcomes(text):
        np.testing.assert_array_equal(tile.read(DATA, 0x400, np.uint32), expected)
        assert tile.context(0).m[1] == start + steps * offset * size


def packed(first, second, third):
    """As PopLibs' `binaryOps1D.S` takes them apart."""
    return np.hstack([column(first + third % 2048 * 2**21), column(second + third // 2048 * 2**21)])


@covers("tapack")
def test_tapack():
    addresses = [picks(seed, 0, 1 << 21) for seed in range(3)]
    inputs = {f"m{number}": column(address) for number, address in enumerate(addresses)}
    np.testing.assert_array_equal(
        evaluate("tapack $m4:5, $m0, $m1, $m2", inputs, "m4:5").words, packed(*addresses)
    )


# Operands; the bytes by which each address steps; and how the second address is read.
PACED = {
    "ld2x64pace": ("$a4:5, $a6:7", (8, 8, 0), "ld64"),
    "ld64a32pace": ("$a4:5, $a6", (8, 4, 0), "ld32"),
    "ld64b16pace": ("$a4:5, $a6", (8, 2, 0), "ldb16"),
    "ldst64pace": ("$a4:5, $a0:1", (8, 0, 8), None),
    "ld2xst64pace": ("$a4:7, $a0:1", (8, 8, 8), "ld64"),
    "st64pace": ("$a0:1", (0, 0, 8), None),
}


@each(PACED)
def test_paced_access(mnemonic):
    operands, sizes, second_load = PACED[mnemonic]
    used = np.flatnonzero(sizes)
    selectors = (np.arange(ROWS)[:, None] + np.arange(len(used))) % 4
    addresses = np.array(
        [WIDE + picks(0, 0, 999, 8), OTHER + picks(1, 0, 999, sizes[1]), THIRD + picks(2, 0, 999, 8)]
    )
    stored = loaded("ld64", WIDE + picks(3, 0, 999, 8))
    steps = [
        f"{mnemonic} {operands}, $m0:1+=, $m2, {row @ 4 ** np.arange(len(used))}; ld64 $a2:3, $m3, 0"
        for row in selectors[:4]
    ]
    inputs = {
        "m0:1": packed(*addresses),
        "m2": column(STRIDE_WORD),
        "m3": column(addresses[2]),
        "a0:1": stored,
    }
    result = evaluate(steps, inputs, "m0:1 a2:7", memory=MEMORY).words
    after = addresses.copy()
    after[used] += (np.take(STRIDES, selectors) * np.take(sizes, used)).T
    np.testing.assert_array_equal(result[:, :2], packed(*after))
    np.testing.assert_array_equal(result[:, 2:4], stored * bool(sizes[2]))
    np.testing.assert_array_equal(result[:, 4:6], loaded("ld64", addresses[0]) * bool(sizes[0]))
    if second_load:
        second = loaded(second_load, addresses[1], OTHER)
        np.testing.assert_array_equal(result[:, 6 : 6 + second.shape[1]], second)


@each("ldd16a32 ldd16a64 ldd16b16 ldd16v2a32")
def test_gather_with_the_next_delta(mnemonic):
    load, pairs = {"a64": "ld64", "b16": "ldb16", "a32": "ld32"}[mnemonic[-3:]], "v2" in mnemonic
    low, high, pointer = picks(0, 0, 999, 8), picks(1, 0, 999, 8), OTHER + picks(2, 0, 999, 4)
    dst = "a4:5" if load == "ld64" else "a4"
    inputs = {"m0": column(pointer), "m1": column(WIDE), "m2": column(low + high * 65536)}
    result = evaluate(f"{mnemonic} ${dst}, $m0++, $m1, $m2@", inputs, f"m0 m2 {dst}", memory=MEMORY)
    expected = [column(pointer + (4 if pairs else 2)), loaded("ld32" if pairs else "ldz16", pointer, OTHER)]
    np.testing.assert_array_equal(
        result.words, np.hstack([*expected, loaded(load, WIDE + (high if pairs else low))])
    )


@covers("ld64a32")
def test_dense_and_sparse_load():
    delta, pointer = picks(0, 0, 999, 4), OTHER + picks(1, 0, 999, 8)
    inputs = {"m0": column(pointer), "m1": column(WIDE), "m2": column(delta + 0x70000), "a4": column(99)}
    result = evaluate("ld64a32 $a4:7, $m0++, $m1, $m2", inputs, "m0 a4:7", memory=MEMORY)
    expected = [column(pointer + 8), column(99), loaded("ld32", WIDE + delta), loaded("ld64", pointer, OTHER)]
    np.testing.assert_array_equal(result.words, np.hstack(expected))


@covers("ldb16b16")
def test_two_broadcast_loads():
    low, high, steps = picks(0, 0, 999, 2), OTHER - WIDE + picks(1, 0, 999, 2), picks(2, 0, 1 << 32)
    inputs = {"m0": column(WIDE), "m1": column(low + high * 65536), "m2": column(steps)}
    result = evaluate("ldb16b16 $a4:5, $m0, $m1++, $m2>>", inputs, "m1:2 a4:5", memory=MEMORY)
    after = [column(low + 2 + (high + steps % 16 * 2) * 65536), column(steps // 16)]
    expected = [*after, loaded("ldb16", WIDE + low), loaded("ldb16", WIDE + high, OTHER)]
    np.testing.assert_array_equal(result.words, np.hstack(expected))


def access(text, first, second, third=THIRD):
    return f"setzi $m2, {first}; setzi $m3, {second}; setzi $m4, {third}; tapack $m0:1, $m2, $m3, $m4; {text}"


TWO_LOADS, ALL_THREE = (
    "ld2x64pace $a0:1, $a2:3, $m0:1+=, $mzero, 0",
    "ld2xst64pace $a0:3, $a4:5, $m0:1+=, $mzero, 0",
)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (access(TWO_LOADS, DATA, DATA + 0x3FF8), "memory-conflict"),
        (access(TWO_LOADS, WIDE + 8, WIDE + 0x7FF8), "memory-conflict"),
        (access(ALL_THREE, DATA, THIRD + 16), "memory-conflict"),
        (access(ALL_THREE, THIRD, DATA), "memory-conflict"),
        (access("ldst64pace $a0:1, $a2:3, $m0:1+=, $mzero, 0", DATA, 0, DATA + 8), "memory-conflict"),
        (access("ldd16a32 $a0, $m2++, $m3, $mzero@", DATA, DATA + 8), "memory-conflict"),
        (access(TWO_LOADS, DATA, WIDE + 4), "misaligned"),
        (access(ALL_THREE, DATA, WIDE, 0xE8000), "invalid-address"),
        (access("ld2x64pace $a0:1, $a0:1, $m0:1+=, $mzero, 0", DATA, WIDE), "invalid-instruction"),
        (access("ld64a32pace $a0:1, $a1, $m0:1+=, $mzero, 0", DATA, WIDE), "invalid-instruction"),
        (access("ld128 $a0:3, $m2, 0", DATA, 0), "invalid-address"),
        (access("ld128 $a0:3, $m2, 0", WIDE + 8, 0), "misaligned"),
    ],
    ids=range(12),
)
def test_bad_access(text, kind):
    assert fault_kind(text) == kind


def test_neighbouring_banks_do_not_conflict():
    pairs = [(DATA + 0x3FF8, DATA + 0x4000), (WIDE, WIDE + 8), (WIDE, OTHER), (WIDE - 16, WIDE)]
    pointers = np.uint32(pairs)
    np.testing.assert_array_equal(evaluate(TWO_LOADS, {"m0:1": pointers}, "m0:1").words, pointers + 8)
