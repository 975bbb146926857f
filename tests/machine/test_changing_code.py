"""Code written at run time takes effect, whatever has been translated."""

import numpy as np
import pytest

import ipusim
from machine.bare import CODE, DATA, load, on_workers, words

PASSES = 300_000
# Adds 1 in each pass, until it patches itself half way to add 3.
PATCHING = f"""
setzi $m0, {PASSES}
setzi $m2, patched
setzi $m3, replacement
ld32 $m3, $m3, 0
setzi $m5, {PASSES // 2}
patched: add $m1, $m1, 1
cmpeq $m4, $m0, $m5
brz $m4, 1f
st32 $m3, $m2, 0
1: brnzdec $m0, patched
st32 $m1, $mvertex_base, 0
exitz $mzero
replacement: add $m1, $m1, 3
"""


def summing(step):
    loop = f"setzi $m0, {PASSES - 1}\nzero $m1\n1: add $m1, $m1, {step}\nbrnzdec $m0, 1b"
    return on_workers(f"{loop}\nst32 $m1, $mvertex_base, 0")


@pytest.mark.parametrize("policy", ["never", "hot", "always"])
def test_a_hot_loop_that_patches_itself(policy):
    chip = load(on_workers(PATCHING), translate=policy)
    chip.call({0: CODE})
    assert words(chip, 1) == [PASSES // 2 + 1 + 3 * (PASSES // 2)]


def test_a_store_to_the_very_next_instruction():
    body = "setzi $m2, 1f\nld32 $m3, $m2, 3\nst32 $m3, $m2, 0\n1: setzi $m1, 1\nst32 $m1, $m13, 0\n"
    chip = load(on_workers(body + "exitz $mzero\nsetzi $m1, 2"), translate="always")
    chip.call({0: CODE})
    assert words(chip, 1) == [2]


def test_tiles_with_different_code_at_one_address():
    chip = load(summing(1), tiles=3, translate="always")
    chip.tile(1).write(CODE, ipusim.assemble(summing(2)))
    chip.call(dict.fromkeys(range(3), CODE))
    assert [words(chip, 1, tile) for tile in range(3)] == [[PASSES], [2 * PASSES], [PASSES]]


def test_every_way_for_the_host_to_replace_translated_code():
    chip = load(summing(1), translate="always")
    chip.call({0: CODE})

    def copy(code):
        chip.tile(0).write(DATA + 64, code)
        chip.copy(DATA + 64, CODE, len(code))

    writers = (
        lambda code: chip.tile(0).write(CODE, code),
        lambda code: chip.write(CODE, len(code), code),
        copy,
    )
    for step, write in enumerate(writers, 2):
        write(ipusim.assemble(summing(step)))
        chip.call({0: CODE})
        assert words(chip, 1) == [step * PASSES]


def test_infinities_in_a_hot_loop_keep_their_flags():
    body = (
        "ld64 $a0:1, $m13, 0\nsetzi $m0, 2000\n1: f32add $a0, $a0, $a1\nbrnzdec $m0, 1b\nuget $a1, $FP_STS\n"
    )
    chip = load(on_workers(body + "st64 $a0:1, $m13, 0"), translate="always")
    chip.tile(0).write(DATA, np.float32([0, 1e36]))
    chip.call({0: CODE})
    assert words(chip, 2) == [0x7F800000, 4]
