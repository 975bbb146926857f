"""Branches, loops, launches and registers, against outcomes worked out by hand."""

import numpy as np
import pytest

from semantics.harness import CODE, DATA, WORKER_CODE, covers, each, evaluate, fault_kind, outcomes

VALUES = np.int32([0, 1, -1, 0x7FFFFFFF, -0x80000000])
CONDITIONS = {
    "z": VALUES == 0,
    "nz": VALUES != 0,
    "neg": VALUES < 0,
    "pos": VALUES >= 0,
    "nzdec": VALUES != 0,
}


@each("brz brnz brneg brpos brnzdec")
def test_conditional_branch(mnemonic):
    result = evaluate(f"setzi $m1, 1; {mnemonic} $m0, 2f; setzi $m1, 0; 2:", {"m0": VALUES}, "m0:1")
    taken = CONDITIONS[mnemonic[2:]]
    after = VALUES - taken if mnemonic == "brnzdec" else VALUES
    np.testing.assert_array_equal(result.view(np.int32), np.column_stack([after, taken]))


@covers("br bri call")
def test_call_and_return():
    text = "call $lr, 1f; add $m0, $m0, 1; bri 2f; 1: setzi $m0, 10; br $lr; setzi $m0, 99; 2:"
    for tile in outcomes(text):
        assert tile.context(0).m[[0, 10]].tolist() == [11, WORKER_CODE + 4]


@covers("rpt")
def test_repeat():
    counts = np.uint32([0, 1, 7, 0x10003])
    body = "{ add $m1, $m1, 1; fnop }; { add $m1, $m1, 10; fnop }"
    five_hundred = "{ rpt 5, 0; fnop }; { add $m1, $m1, 100; fnop }"
    text = f"zero $m1; .align 8; {{ rpt $m0, 1; fnop }}; {body}; {five_hundred}"
    assert evaluate(text, {"m0": counts}, "m1").words.ravel().tolist() == [500, 511, 577, 533]


def test_both_halves_of_a_bundle_read_before_either_writes():
    text = """
        { ld32 $a0, $m0, 0; f32add $a1, $a0, $a0 }
        { st32 $a1, $m0, 1; f32add $a1, $a0, $a1 }
        ld32 $a2, $m0, 1
    """
    inputs = {"m0": np.uint32([DATA]), "a0": np.float32([3])}
    assert evaluate(text, inputs, "a0 a1 a2", memory={DATA: np.float32([100])}).view("f4").tolist() == [
        [100, 106, 6]
    ]


@each("exitz exitnz exitneg exitpos")
def test_exit_status(mnemonic):
    for value, expected in zip(VALUES[:3], CONDITIONS[mnemonic[4:]], strict=False):
        for tile in outcomes(f"add $m0, $mzero, {value}; {mnemonic} $m0; trap 0"):
            assert tile.context(0).exit_status == expected


@covers("run runall sync")
@pytest.mark.parametrize(
    ("start", "bases"),
    [("runall $m0, $m1, 3", range(0x100, 0x148, 12)), ("run $m0, $m1, 3", [CODE + 0x10C, 0, 0, 0, 0, 0])],
)
def test_launch_gives_each_worker_its_vertex_base(start, bases):
    worker = f"get $m0, $WSR; and $m0, $m0, 7; setzi $m1, {DATA}; stm32 $mvertex_base, $m1, $m0"
    reread = f"setzi $m2, {DATA}; " + "; ".join(f"ld32 $m{3 + at}, $m2, {at}" for at in range(6))
    for tile in outcomes(worker, f"setzi $m0, {WORKER_CODE}; setzi $m1, 0x100; {start}; sync 2; {reread}"):
        assert tile.context(None).m[3:9].tolist() == list(bases)


@covers("trap")
def test_trap():
    assert fault_kind("trap 0") == "trap"


@covers("get put uget uput")
def test_control_registers():
    worker = """
        get $m0, $PC; get $m1, $COUNT_L; nop; get $m2, $COUNT_L
        setzi $a0, 77; uput $TAS, $a0; uget $a1, $TAS
    """
    for tile in outcomes(worker, "setzi $m2, 0x1234; put $CCCSLOAD, $m2; get $m3, $CCCSLOAD"):
        m, a = tile.context(0).m, tile.context(0).a
        assert (m[0], m[2] - m[1], a[1], tile.context(None).m[3]) == (WORKER_CODE, 12, 77, 0x1234)


@pytest.mark.parametrize("text", ["get $m0, 55", "put $PC, $m0", "uput 0, $a0", "f32int $a0, $a0, 5"])
def test_refused_operands(text):
    assert fault_kind(text) == "invalid-instruction"
