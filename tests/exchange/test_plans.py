"""Plans against rows from other planners, and messages that cannot be planned."""

from itertools import permutations

import numpy as np
import pytest

import ipusim
from ipusim.exchange import Message, PlanError, plan

SOURCE, DESTINATION = 0x60000, 0x80000


def text(row):
    return " ".join(f"{word:08x}" for word in row)


def test_multicast_equals_the_rows_of_ipu_stack():
    """From the planner of osmarks/ipu-stack, whose rows have run on a C600."""
    rows = plan([Message(1188, [579, 81], 0x60790, 0x59A60, 4)]).rows
    assert text(rows[1188]) == "41800003 40a0001c 786c0f23 43a00000"
    assert text(rows[579]) == "41800003 640000f1 6400c640 62496698 40a00008 43a00000"


# From JDL.gp of graphcore-research/jit-dynamic-lookup, which always lets the first word pass the mux in cycle
# 112. Each row is given after its first timed instruction, which holds that choice.
@pytest.mark.parametrize(
    ("sender", "receiver", "count", "send_cycle", "sending", "receiving"),
    [
        (0, 1286, 3, 135, "78400001", "64008640 61800000 40a00007"),
        (1286, 1471, 65, 126, "7fe00002 70000002", "61980000 64030640 40a00038"),
        (32, 0, 4148, 109, "7fe00001 766fc001", "61980000 67ffc640 40a00038"),
        (1228, 61, 1, 100, "78000002", "64000640 62800000 40a00005"),
        # JDL's rows begin at 4 mod 8, so one delay, 40a00056, stands there for the first two of these.
        (637, 681, 88, 175, "7fe00001 72e00001", "40a00000 40a00055 f0000000 19000000 40a0005c"),
    ],
)
def test_rows_equal_those_of_graphcore(sender, receiver, count, send_cycle, sending, receiving):
    rows = plan([Message(sender, receiver, 0, 0, count)], relative=True).rows
    assert text(rows[sender]).endswith(f"{sending} 43a00000")
    assert text(rows[receiver]).endswith(f"{receiving} 43a00000")
    our_send_cycle = int(rows[sender][1]) - 0x40A00000 + 1 if rows[sender][1] >> 20 == 0x40A else 0
    our_mux_cycle = int(rows[receiver][1]) >> 14 & 0xFFF
    assert our_mux_cycle - our_send_cycle == 112 - send_cycle


def test_all_to_all_keeps_every_bus_busy():
    messages = [Message(i, j, SOURCE, DESTINATION + 400 * i, 100) for i, j in permutations(range(40), 2)]
    assert 3900 < plan(messages).cycles < 3900 * 1.1


def test_a_tile_without_a_part_sits_out():
    empty = plan([])
    assert (empty.rows, empty.cycles) == ({}, 0)
    assert ipusim.disassemble(empty.row(5), mode="supervisor") == ["sans 0", "sync 1", "br $m10"]


def test_numpy_integers_and_ranges_are_accepted():
    usual = plan([Message(0, [1, 2], SOURCE, [DESTINATION] * 2, 3)])
    for receivers in (np.arange(1, 3), range(1, 3)):
        other = plan(iter([Message(np.uint8(0), receivers, np.uint32(SOURCE), np.array(DESTINATION), 3)]))
        assert list(map(text, other.rows.values())) == list(map(text, usual.rows.values()))


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        ((0, 1, SOURCE, DESTINATION, 1), "message 1: expected a Message"),
        (Message(1472, 1, SOURCE, DESTINATION, 1), "sender is tile 1472"),
        (Message(0, [2, -1], SOURCE, DESTINATION, 1), "receiver is tile -1"),
        (Message(0, [], SOURCE, DESTINATION, 1), "no receiver"),
        (Message(0, [1, 2, 2], SOURCE, DESTINATION, 1), "receiver 2 more than once"),
        (Message(0, [0, 1], SOURCE, DESTINATION, 1), "listen to itself"),
        (Message(0, 1, SOURCE, DESTINATION, 0), "at least 1"),
        (Message(0, 1, SOURCE, DESTINATION, 2.5), "count must be an integer"),
        (Message(0, 1, SOURCE + 2, DESTINATION, 1), "multiple of 4"),
        (Message(0, 1, 16, DESTINATION, 1), "relative=True"),
        (Message(0, 1, SOURCE, 0xE7FFC, 2), "destination, 2 words at 0xe7ffc"),
        (Message(0, [1, 2], SOURCE, [DESTINATION], 1), "2 receivers but 1 destinations"),
        (Message(0, 8, SOURCE, DESTINATION + 12, 4), "messages 0 and 1 both write 0x8000c on tile 8"),
        (
            Message(8, 0, DESTINATION - 4, SOURCE, 2),
            "message 0 overwrites 0x80000 on tile 8, which message 1",
        ),
    ],
)
def test_a_bad_message_is_named(message, complaint):
    with pytest.raises(PlanError, match=complaint):
        plan([Message(7, 8, SOURCE, DESTINATION, 4), message])


def test_a_tile_may_send_only_so_much():
    with pytest.raises(PlanError, match="tile 0 sends 147100000 words; the limit"):
        plan(Message(0, tile, 0x50000, 0x50000, 100_000) for tile in range(1, 1472))


@pytest.mark.parametrize(
    ("address", "complaint"),
    [
        (0x4C004, "multiple of 8"),
        (0x90000, "not within executable memory"),
        (SOURCE + 0x3000, "row of tile 0 shares a memory element with the data of message 0"),
        (SOURCE - 64, "shares a memory element"),
    ],
)
def test_a_bad_place_for_rows_leaves_the_chip_alone(address, complaint):
    chip = ipusim.Chip(ipusim.Target(tiles=2))
    with pytest.raises(PlanError, match=complaint):
        plan([Message(0, 1, SOURCE, DESTINATION, 4)]).load(chip, address)
    assert not any(chip.tile(tile).read(address, 4, np.uint32).any() for tile in (0, 1))


def test_a_plan_must_fit_the_target():
    with pytest.raises(PlanError, match="uses tile 2, but the target has tiles 0 to 1"):
        plan([Message(0, 2, SOURCE, DESTINATION, 4)]).load(ipusim.Chip(ipusim.Target(tiles=2)))
