"""Regions as the real policy makes them: partly cold, and on tiles that hold different code."""

import numpy as np
import pytest

import ipusim
from ipusim.machine.translate import translations
from ipusim.machine.translate.regions import COLD_ALLOWANCE
from machine.bare import CODE, DATA, load, on_workers, words


@pytest.fixture(autouse=True)
def early_translation(monkeypatch, tmp_path):
    monkeypatch.setenv("IPUSIM_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(translations, "FIRST_LOOK", 20)
    monkeypatch.setattr(translations, "HEAT_PER_INSTRUCTION", 100)


def rare_repeat(bundles):
    """Each pass of a loop runs a `rpt` as often as the word at `DATA` says, and then counts in the next."""
    body = "{ add $m1, $m1, 1; f32add $a3, $a3, $a2 }\n" * bundles
    return on_workers(
        f"setzi $m0, 4999\nzero $m1\nld32 $m2, $m13, 0\n"
        f".align 8\n1: {{ rpt $m2, {bundles - 1}; fnop }}\n{body}brnzdec $m0, 1b\nst32 $m1, $m13, 1"
    )


@pytest.mark.parametrize("bundles", [COLD_ALLOWANCE // 2 + extra for extra in (-1, 0, 1, 40)])
def test_a_rpt_body_that_is_cold_at_first(bundles):
    cycles = []
    for translate in (False, True):
        chip = load(rare_repeat(bundles), translate=translate)
        for passes in (0, 3):
            chip.tile(0).write(DATA, np.uint32(passes))
            cycles.append(chip.call({0: CODE}))
            assert words(chip, 2) == [passes, 5000 * passes * bundles]
    assert cycles[:2] == cycles[2:]
    assert chip.translations.regions_entered
    assert chip.storage.chip["regions"]["bails"].sum() < 5000  # The body did not stay with the interpreter.


@pytest.mark.parametrize("jump", ["bri 2f", "setzi $m4, 2f\nbr $m4", "call $lr, 2f", "brz $mzero, 2f"])
def test_a_region_whose_last_block_ends_in_a_jump(jump):
    inner = "2: ld32 $m3, $m13, 0\nadd $m3, $m3, 1\nst32 $m3, $m13, 0\nbrnzdec $m1, 2b"
    chip = load(on_workers(f"setzi $m2, 4999\n1: setzi $m1, 3\n{jump}\n{inner}\nbrnzdec $m2, 1b"))
    chip.call({0: CODE})
    assert words(chip, 1) == [20_000]
    assert chip.translations.regions_entered


def summing(step, passes=20_000):
    return on_workers(
        f"setzi $m0, {passes - 1}\nzero $m1\n1: add $m1, $m1, {step}\nbrnzdec $m0, 1b\nst32 $m1, $m13, 0"
    )


def interpreted_blocks(chip, tiles):
    """Run `tiles`, with no new translation allowed, and count the blocks that the interpreter began."""
    chip.storage.chip["first_threshold"] = 2**32 - 1
    before = chip.translations.sites.table["count"].sum()
    chip.call(dict.fromkeys(tiles, CODE))
    return chip.translations.sites.table["count"].sum() - before


@pytest.mark.parametrize("together", [True, False])
def test_many_tiles_with_different_code_at_one_address_are_all_translated(together):
    kinds = 3 * translations.MAX_AT_ONE_SITE
    tiles = range(2 * kinds)
    chip = ipusim.Chip(ipusim.Target(tiles=len(tiles) + 3))
    for tile in tiles:
        chip.tile(tile).write(CODE, ipusim.assemble(summing(1 + tile % kinds), mode="supervisor"))
        if not together:
            chip.call({tile: CODE})
    chip.call(dict.fromkeys(tiles, CODE))
    assert chip.translations.regions_entered == kinds
    assert interpreted_blocks(chip, tiles) < 10 * len(tiles)
    assert [words(chip, 1, tile) for tile in tiles] == [[20_000 * (1 + tile % kinds)] for tile in tiles]


def test_code_is_not_warmed_by_other_code_at_its_address():
    chip = ipusim.Chip(ipusim.Target(tiles=64))
    for tile in range(64):
        chip.tile(tile).write(CODE, ipusim.assemble(summing(100 + tile, passes=200), mode="supervisor"))
    chip.call(dict.fromkeys(range(64), CODE))
    assert chip.translations.regions_entered == 0


def test_code_that_keeps_changing_is_left_to_the_interpreter():
    chip = ipusim.Chip(ipusim.Target(tiles=1))
    for step in range(1, 2 * translations.MAX_AT_ONE_SITE):
        chip.tile(0).write(CODE, ipusim.assemble(summing(step), mode="supervisor"))
        chip.call({0: CODE})
        assert words(chip, 1) == [20_000 * step]
    assert chip.translations.regions_entered == translations.MAX_AT_ONE_SITE
