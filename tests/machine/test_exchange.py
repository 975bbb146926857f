"""Barriers, and rows timed by hand from the published latencies: from tile 0 to tile 1, M is -28 and D 52."""

import numpy as np
import pytest

import ipusim
from machine.bare import CODE, DATA, words

PAYLOAD, LANDING = [11, 22, 33, 44], 0x70000


def sender(delay=27, flags=1, address=DATA):
    return f"sync 3\ndelay {delay}\nsend 3, {address // 4}, {flags}\nbr $lr"


def receiver(pointer_delay=47, address=LANDING):
    opening = "sync 3\ndelayxpic 0, 0, 0\ndelayxpic 3, 0, 0x640\n"
    return opening + f"delaypic {pointer_delay}, 0, {address // 4}\ndelay 8\nbr $lr"


def chip_with(*rows, tiles=None):
    chip = ipusim.Chip(ipusim.Target("ipu21", tiles=tiles or len(rows)))
    chip.tile(0).write(DATA, np.uint32(PAYLOAD))
    for tile, row in enumerate(rows):
        chip.tile(tile).write(CODE, ipusim.assemble(row, mode="supervisor"))
    return chip, dict.fromkeys(range(len(rows)), CODE)


@pytest.mark.parametrize(
    ("send", "arrived"),
    [
        (sender(), PAYLOAD),
        (sender(delay=26), [22, 33, 44, 0]),
        (sender(delay=28), [11, 22, 33, 0]),
        (sender(flags=2), [0, 0, 0, 0]),
    ],
)
def test_delivery_follows_from_timing_alone(send, arrived):
    chip, entries = chip_with(send, receiver())
    for _ in range(2):
        chip.call(entries)
        assert words(chip, 5, 1, LANDING) == [*arrived, 0]


def test_a_late_pointer_diverts_the_first_word():
    chip, entries = chip_with(sender(), receiver(pointer_delay=48))
    chip.tile(1).csr["INCOMING_DELTA"] = DATA
    chip.call(entries)
    assert (words(chip, 2, 1), words(chip, 4, 1, LANDING)) == ([11, 0], [22, 33, 44, 0])


@pytest.mark.parametrize(
    ("rows", "kind", "tile"),
    [
        ((sender(address=CODE + 256), receiver()), "memory-conflict", 0),
        ((sender(address=0x1000), receiver()), "invalid-address", 0),
        ((sender(), receiver(address=CODE + 256)), "exchange", 1),
        ((sender(), receiver(address=0x1000)), "exchange", 1),
        (("sans 0\nsync 3\nbr $lr", "sync 3\nbr $lr"), "exchange", 0),
    ],
)
def test_exchange_faults(rows, kind, tile):
    chip, entries = chip_with(*rows)
    with pytest.raises(ipusim.TileFault) as caught:
        chip.call(entries)
    assert (caught.value.kind, caught.value.tile) == (kind, tile)


def test_a_deadlock_names_the_missing_tiles():
    chip, entries = chip_with("sync 3\nbr $lr", "br $lr", "sync 3\nbr $lr", tiles=8)
    with pytest.raises(ipusim.TileFault, match="tile 1 will neither"):
        chip.call(entries)
    with pytest.raises(ipusim.TileFault, match="tiles 1, 3 to 7 will") as caught:
        chip.step([0, 2], CODE)
    assert (caught.value.kind, caught.value.pc) == ("deadlock", CODE)
    assert chip.call({0: CODE, 2: CODE}) > 0


def test_a_barrier_releases_all_at_once_and_abstainers_wait_for_it():
    stamp = f"get $m0, $SCOUNT_L\nsetzi $m1, {DATA}\nst32 $m0, $m1, 0\nbr $lr"
    slow = "setzi $m0, 500000\n1: brnzdec $m0, 1b\n"
    chip, entries = chip_with(
        f"sync 3\nsync 3\n{stamp}", f"sync 3\n{slow}sync 3\n{stamp}", f"sans 1\nsync 1\n{stamp}"
    )
    chip.call(entries)
    (first,), (second,), (third,) = (words(chip, 1, tile) for tile in range(3))
    assert 3_000_000 < first == second == third
